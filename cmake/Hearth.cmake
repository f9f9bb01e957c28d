find_package(PkgConfig REQUIRED)

# hearth_link(TARGET LIBRARY...): a name that is no target is a pkg-config module.
function(hearth_link target)
  foreach(library ${ARGN})
    if(NOT TARGET ${library} AND NOT IS_ABSOLUTE ${library})
      pkg_check_modules(${library} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${library})
      set(library PkgConfig::${library})
    endif()
    target_link_libraries(${target} PUBLIC ${library})
  endforeach()
endfunction()

# hearth_sources(VARIABLE): the C files under the current folder. Of those in a folder called os, only the ones whose
# names start with this system's, or with "posix" on a system of that kind.
function(hearth_sources variable)
  string(TOLOWER ${CMAKE_SYSTEM_NAME} systems)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.c)
  set(own ${sources})
  if(UNIX)
    string(APPEND systems "|posix")
  endif()
  list(FILTER own INCLUDE REGEX "^os/(${systems})")
  list(FILTER sources EXCLUDE REGEX "^os/")
  set(${variable} ${sources} ${own} PARENT_SCOPE)
endfunction()

# hearth_layer(NAME LIBRARY...): the static library hearth_NAME, from the C files under the current folder,
# on top of the layer before it.
function(hearth_layer name)
  hearth_sources(sources)
  list(REMOVE_ITEM sources main.c)
  add_library(hearth_${name} STATIC ${sources})
  get_property(below GLOBAL PROPERTY HEARTH_TOP_LAYER)
  hearth_link(hearth_${name} ${below} ${ARGN})
  set_property(GLOBAL PROPERTY HEARTH_TOP_LAYER hearth_${name})
endfunction()

# hearth_engine(NAME SOURCE...): a module in lib/hearth/engines, which may use src/base.
function(hearth_engine name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE hearth_base)
  target_link_options(${name} PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX ${CMAKE_SHARED_LIBRARY_SUFFIX}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/hearth/engines)
endfunction()

# hearth_bundle(NAME PATH): links lib/hearth/NAME to a part of the build environment, which an installed tree holds a
# copy of. The code knows only that name.
function(hearth_bundle name path)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/lib/hearth)
  file(REMOVE ${CMAKE_BINARY_DIR}/lib/hearth/${name})
  if(EXISTS "${path}")
    file(CREATE_LINK ${path} ${CMAKE_BINARY_DIR}/lib/hearth/${name} SYMBOLIC)
  endif()
endfunction()
