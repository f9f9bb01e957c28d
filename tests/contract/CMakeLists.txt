file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(contract_suite ${sources})
target_link_libraries(contract_suite PRIVATE test_support)
