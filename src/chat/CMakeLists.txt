# Checkouts share one cargo folder, so the crates are compiled once. Only the glue's own archive is written here.
set(glue ${CMAKE_CURRENT_BINARY_DIR}/libhearth_glue.a)
set(guidance_header ${CMAKE_CURRENT_BINARY_DIR}/include/llguidance.h)
set(cargo_folder $ENV{CARGO_TARGET_DIR})
if(NOT cargo_folder)
  set(cargo_folder ${CMAKE_BINARY_DIR}/cargo)
endif()
file(GLOB glue_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/glue/Cargo.toml ${PROJECT_SOURCE_DIR}/glue/src/*.rs)
add_custom_command(
  OUTPUT ${glue} ${guidance_header}
  COMMAND cargo rustc --release --target-dir ${cargo_folder} -- --emit link=${glue}
  COMMAND ${CMAKE_COMMAND} -E copy ${cargo_folder}/$ENV{CARGO_BUILD_TARGET}/release/llguidance.h ${guidance_header}
  DEPENDS ${glue_sources}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/glue
  COMMENT "Compiling MiniJinja and llguidance (a minute, once)"
  VERBATIM)

find_package(Threads REQUIRED)
hearth_layer(chat ${glue} jansson Threads::Threads)
if(WIN32)
  # What Rust's library needs.
  target_link_libraries(hearth_chat PUBLIC unwind ntdll userenv ws2_32 dbghelp)
endif()
target_sources(hearth_chat PRIVATE ${guidance_header})
target_include_directories(hearth_chat SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
