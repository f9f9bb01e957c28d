include(../kernels.cmake)

add_library(attention_kernel STATIC kernel.c)
target_include_directories(attention_kernel PUBLIC ..)
add_fast_kernel_variants(attention_kernel attention)

add_library(llamacpp_attention STATIC hook.c)
target_link_libraries(llamacpp_attention PUBLIC attention_kernel llamacpp_libraries hearth_base)
