# The libraries are loaded at run time, so this builds with or without them.
file(GLOB sources CONFIGURE_DEPENDS *.c)
hearth_engine(ortgenai ${sources})
target_link_libraries(ortgenai PRIVATE engine_folder)
hearth_bundle(ortgenai "$ENV{ORTGENAI_ROOT}")
