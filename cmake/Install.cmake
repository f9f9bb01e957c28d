# What Hearth's own build puts in an installed tree; tools/package/run adds what that needs from elsewhere.
# Targets are installed as files: install(TARGETS) would end their search paths in the build tree with an empty entry,
# which means the current folder.
file(STRINGS ${PROJECT_SOURCE_DIR}/include/hearth.h version_line REGEX "define HEARTH_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
set(generated ${CMAKE_BINARY_DIR}/install)
add_custom_target(product DEPENDS hearth libhearth)

install(PROGRAMS $<TARGET_FILE:hearth> DESTINATION bin)
install(FILES $<TARGET_FILE:libhearth> DESTINATION $<IF:$<BOOL:${WIN32}>,bin,lib>)
install(FILES $<TARGET_LINKER_FILE:libhearth> DESTINATION lib)
foreach(engine llamacpp openvino ortgenai)
  if(TARGET ${engine})
    install(FILES $<TARGET_FILE:${engine}> DESTINATION lib/hearth/engines)
    add_dependencies(product ${engine})
  endif()
endforeach()

find_package(LlamaCpp)
foreach(library ${LlamaCpp_LIBRARIES})
  file(GLOB versions ${library}.*)
  install(FILES ${versions} DESTINATION lib/hearth/llamacpp)
endforeach()

install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY share/hearth DESTINATION share USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs examples DESTINATION share/doc/hearth PATTERN CMakeLists.txt EXCLUDE)
install(FILES LICENSE README.md DESTINATION share/doc/hearth OPTIONAL)
if(WIN32)
  return()
endif()

add_dependencies(product manual_pages)
install(FILES ${CMAKE_BINARY_DIR}/manual/hearth.1 DESTINATION share/man/man1)
install(FILES ${CMAKE_BINARY_DIR}/manual/hearth.bash DESTINATION share/bash-completion/completions RENAME hearth)
install(FILES ${CMAKE_BINARY_DIR}/manual/hearth.fish DESTINATION share/fish/vendor_completions.d)

file(CONFIGURE OUTPUT ${generated}/hearth.pc @ONLY CONTENT [[
prefix=${pcfiledir}/../..
libdir=${prefix}/lib
includedir=${prefix}/include

Name: hearth
Description: A local coding runtime
Version: @version@
Cflags: -I${includedir}
Libs: -L${libdir} -Wl,-rpath,${libdir} -lhearth
]])
install(FILES ${generated}/hearth.pc DESTINATION lib/pkgconfig)

file(GENERATE OUTPUT ${generated}/HearthConfig.cmake CONTENT [[
if(NOT TARGET Hearth::hearth)
  get_filename_component(Hearth_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(Hearth::hearth SHARED IMPORTED)
  set_target_properties(Hearth::hearth PROPERTIES
    IMPORTED_LOCATION "${Hearth_PREFIX}/lib/$<TARGET_SONAME_FILE_NAME:libhearth>"
    INTERFACE_INCLUDE_DIRECTORIES "${Hearth_PREFIX}/include")
endif()
]])
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${generated}/HearthConfigVersion.cmake VERSION ${version} COMPATIBILITY SameMinorVersion)
install(FILES ${generated}/HearthConfig.cmake ${generated}/HearthConfigVersion.cmake DESTINATION lib/cmake/Hearth)
