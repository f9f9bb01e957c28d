add_library(crashing_engine MODULE crashing_engine.c)
target_link_libraries(crashing_engine PRIVATE hearth_base)
set_target_properties(crashing_engine PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/probe)
