hearth_layer(cli)

file(GLOB command_files CONFIGURE_DEPENDS commands/*.c)
foreach(file ${command_files})
  cmake_path(GET file STEM name)
  string(APPEND declarations "extern const cli_command command_${name};\n")
  string(APPEND entries "&command_${name}, ")
endforeach()
configure_file(table.c.in table.c @ONLY)
target_sources(hearth_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/table.c)

add_executable(hearth main.c)
target_link_libraries(hearth PRIVATE hearth_cli)
