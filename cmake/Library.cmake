# libhearth: the layers up to chat, exporting only what hearth.h declares.
file(STRINGS ${PROJECT_SOURCE_DIR}/include/hearth.h declarations REGEX "^HEARTH_API ")
string(REGEX MATCHALL "hearth_[a-z_]+\\(" public "${declarations}")
list(TRANSFORM public REPLACE "\\(" "")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/hearth.h)
file(CONFIGURE OUTPUT libhearth.map CONTENT "{ global: ${public}; local: *; };\n")
file(CONFIGURE OUTPUT libhearth.c CONTENT "#include \"hearth.h\"\n")
list(TRANSFORM public PREPEND LINKER:--undefined=)

add_library(libhearth SHARED ${CMAKE_BINARY_DIR}/libhearth.c)
set_target_properties(libhearth PROPERTIES OUTPUT_NAME hearth SOVERSION 0)
target_link_libraries(libhearth PRIVATE hearth_chat)
target_link_options(libhearth PRIVATE ${public} LINKER:--version-script=${CMAKE_BINARY_DIR}/libhearth.map)
target_include_directories(libhearth INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
