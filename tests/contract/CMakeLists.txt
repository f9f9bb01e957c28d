file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(contract ${sources})
target_link_libraries(contract PRIVATE test_support)
