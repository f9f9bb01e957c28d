cmake_minimum_required(VERSION 3.25)
project(hearth C CXX)

set(HEARTH_SANITIZE "" CACHE STRING "The sanitizers to build with, as -fsanitize takes them")

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
if(POLICY CMP0144)
  cmake_policy(SET CMP0144 NEW)
endif()

add_compile_definitions(_GNU_SOURCE)
if(WIN32)
  add_compile_definitions(WIN32_LEAN_AND_MEAN NOGDI _WIN32_WINNT=0x0A00 NTDDI_VERSION=0x0A000007
                          _POSIX_THREAD_SAFE_FUNCTIONS)
endif()
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wvla -Werror -ffunction-sections -fdata-sections
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
add_link_options(LINKER:--as-needed,--gc-sections)
if(HEARTH_SANITIZE)
  add_compile_options(-O1 -g1 -fno-omit-frame-pointer -fsanitize=${HEARTH_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${HEARTH_SANITIZE})
else()
  add_compile_options(-O2 -g1)
endif()

include(Hearth)
foreach(layer base engine store session chat workspace models silicon node api refine cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${layer}/CMakeLists.txt)
    add_subdirectory(src/${layer})
  endif()
endforeach()
include(Library)

file(GLOB parts CONFIGURE_DEPENDS engines/*/CMakeLists.txt src/*/CMakeLists.txt bench/CMakeLists.txt
     examples/CMakeLists.txt tests/CMakeLists.txt)
list(FILTER parts EXCLUDE REGEX "/src/[a-z]+/CMakeLists.txt$")
foreach(part ${parts})
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

include(Install)

# The build tree has the layout of an installed one.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/share ${CMAKE_BINARY_DIR}/share SYMBOLIC)
