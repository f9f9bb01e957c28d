set(root $ENV{OPENVINO_ROOT})
file(GLOB runtime ${root}/openvino/libs/libopenvino.so.*)
if(NOT runtime)
  message(STATUS "OPENVINO_ROOT does not hold the openvino wheel: leaving that engine out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
hearth_engine(openvino ${sources})
target_include_directories(openvino SYSTEM PRIVATE ${root}/openvino/include)
target_link_libraries(openvino PRIVATE engine_folder ${runtime})
# Headers put their own paths into messages, which an installed tree should not hold.
target_compile_options(openvino PRIVATE -fmacro-prefix-map=${root}= -fmacro-prefix-map=$ENV{HEARTH_TOOLS}=)
# The shim only passes calls on, and optimising it would double its compile time.
set_source_files_properties(shim.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g0")
