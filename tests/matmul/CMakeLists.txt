if(TARGET llamacpp_matmul)
  add_executable(test_matmul test_matmul.c)
  target_link_libraries(test_matmul PRIVATE llamacpp_matmul attention_layer test_support)
endif()
