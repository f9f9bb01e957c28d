# The libraries are loaded at run time, so this builds with or without them.
hearth_sources(sources)
hearth_engine(ortgenai ${sources})
target_link_libraries(ortgenai PRIVATE engine_folder)
hearth_bundle(ortgenai "$ENV{ORTGENAI_ROOT}")
