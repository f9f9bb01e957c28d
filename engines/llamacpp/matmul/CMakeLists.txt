include(../kernels.cmake)

add_library(llamacpp_matmul STATIC hook.c kernel.c)
target_include_directories(llamacpp_matmul PUBLIC ..)
target_link_libraries(llamacpp_matmul PUBLIC llamacpp_libraries hearth_base)
add_fast_kernel_variants(llamacpp_matmul matmul)
