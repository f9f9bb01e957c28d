hearth_layer(silicon)
if(WIN32)
  target_link_libraries(hearth_silicon PUBLIC setupapi)
endif()
