add_library(attention_kernel STATIC kernel.c)
target_include_directories(attention_kernel PUBLIC ..)
# Only the multiply-adds that the source names may be fused, or results would depend on how each loop was compiled.
target_compile_options(attention_kernel PRIVATE -ffp-contract=off)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(attention_kernel PRIVATE avx2.c avx512.c)
  set_source_files_properties(avx2.c PROPERTIES COMPILE_OPTIONS -march=x86-64-v3)
  set_source_files_properties(avx512.c PROPERTIES COMPILE_OPTIONS "-march=x86-64-v4;-mavx512vnni")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(attention_kernel PRIVATE neon.c)
endif()

add_library(llamacpp_attention STATIC hook.c)
target_link_libraries(llamacpp_attention PUBLIC attention_kernel llamacpp_libraries hearth_base)
