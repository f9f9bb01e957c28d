# Cross-builds for Windows with what tools/windows/env has set up.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR $ENV{WINDOWS_ARCH})
set(CMAKE_C_COMPILER $ENV{WINDOWS_TOOLS}/cc)
set(CMAKE_RC_COMPILER $ENV{WINDOWS_TOOLS}/rc)
# Without definitions, whose quotes it refuses.
set(CMAKE_RC_COMPILE_OBJECT "<CMAKE_RC_COMPILER> <INCLUDES> /fo <OBJECT> -- <SOURCE>")
set(CMAKE_AR $ENV{WINDOWS_TOOLS}/ar)
set(CMAKE_RANLIB $ENV{WINDOWS_TOOLS}/ranlib)
# Zig's linker lists no dependencies.
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)

set(CMAKE_FIND_ROOT_PATH $ENV{WINDOWS_ROOT})
set(CMAKE_PREFIX_PATH /)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(PKG_CONFIG_USE_CMAKE_PREFIX_PATH OFF)
