get_property(top_layer GLOBAL PROPERTY HEARTH_TOP_LAYER)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
add_compile_options(-Wno-error -Wno-missing-prototypes)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
hearth_link(test_support ${top_layer} cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
endforeach()

# Tests that need more than the layers: fault injectors, kernels.
file(GLOB extras CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(extra ${extras})
  cmake_path(GET extra PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
