if(WIN32)
  add_executable(system_calls system_calls.c)
  target_link_libraries(system_calls PRIVATE test_support)

  hearth_engine(fake_windows_ml fake_windows_ml.c)
  set_target_properties(fake_windows_ml PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
endif()
