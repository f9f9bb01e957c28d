hearth_layer(base libuv jansson sqlite3 libxxhash)
target_include_directories(hearth_base PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(hearth_base PUBLIC m ${CMAKE_DL_LIBS})
