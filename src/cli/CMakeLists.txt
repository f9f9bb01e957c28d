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
if(WIN32)
  target_sources(hearth PRIVATE os/windows.rc)
  return()
endif()

set(manual ${CMAKE_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${manual})
add_custom_command(
  OUTPUT ${manual}/hearth.1 ${manual}/hearth.bash ${manual}/hearth.fish
  COMMAND hearth manual man > ${manual}/hearth.1
  COMMAND hearth manual bash > ${manual}/hearth.bash
  COMMAND hearth manual fish > ${manual}/hearth.fish
  DEPENDS hearth)
add_custom_target(manual_pages ALL DEPENDS ${manual}/hearth.1)
