find_package(LlamaCpp)
if(NOT LlamaCpp_FOUND)
  message(WARNING "No supported llama.cpp was found, so its engine is left out.")
  return()
endif()

# Copied, because they may sit in /usr/include beside another C library's headers.
file(GLOB headers ${LlamaCpp_INCLUDE_DIR}/llama.h ${LlamaCpp_INCLUDE_DIR}/gg*.h)
file(COPY ${headers} DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/include)
add_library(llamacpp_libraries INTERFACE)
target_include_directories(llamacpp_libraries SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(llamacpp_libraries INTERFACE ${LlamaCpp_LIBRARIES})
# An installed one may need a later C library than the compiler's own.
target_link_options(llamacpp_libraries INTERFACE LINKER:--allow-shlib-undefined)
add_subdirectory(attention)
add_subdirectory(matmul)

file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
hearth_engine(llamacpp ${sources})
target_link_libraries(llamacpp PRIVATE llamacpp_libraries llamacpp_attention llamacpp_matmul)

# Distributions ship ggml's backends as modules, in a folder beside the library or in its own.
cmake_path(GET LlamaCpp_ggml PARENT_PATH library_folder)
file(GLOB backend ${library_folder}/ggml/backends*/*ggml-cpu* ${library_folder}/*ggml-cpu*)
list(GET backend 0 backend)
cmake_path(GET backend PARENT_PATH backend_folder)
hearth_bundle(llamacpp ${backend_folder})
