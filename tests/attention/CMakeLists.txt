if(NOT TARGET llamacpp_attention)
  return()
endif()

add_executable(test_attention test_attention.c)
target_link_libraries(test_attention PRIVATE attention_kernel m pthread)
add_sanitized_kernel_variants(test_attention attention)

add_library(attention_layer STATIC layer.c)
target_link_libraries(attention_layer PUBLIC llamacpp_attention m)
target_compile_definitions(attention_layer PRIVATE BACKEND_FOLDER="${CMAKE_BINARY_DIR}/lib/hearth/llamacpp")

add_executable(test_attention_hook test_attention_hook.c)
target_link_libraries(test_attention_hook PRIVATE attention_layer test_support)

add_executable(bench_attention bench_attention.c)
target_link_libraries(bench_attention PRIVATE attention_layer)
