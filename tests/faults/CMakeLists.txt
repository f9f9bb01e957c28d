add_library(failing_files MODULE failing_files.c)
target_link_libraries(failing_files PRIVATE ${CMAKE_DL_LIBS})
# It is loaded into programs that have no sanitizer.
target_compile_options(failing_files PRIVATE -fno-sanitize=all -fvisibility=default -U_FORTIFY_SOURCE)
target_link_options(failing_files PRIVATE -fno-sanitize=all)
set_target_properties(failing_files PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/faults)

add_library(faulty_engine MODULE faulty_engine.c)
target_link_libraries(faulty_engine PRIVATE hearth_base)
target_link_options(faulty_engine PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(faulty_engine PROPERTIES PREFIX "" OUTPUT_NAME llamacpp
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/faults/engines)
target_compile_definitions(faulty_engine PRIVATE REAL_ENGINE="${CMAKE_BINARY_DIR}/lib/hearth/engines/llamacpp.so")
