set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/examples)
add_executable(two_questions two_questions.c)
target_link_libraries(two_questions PRIVATE libhearth)
