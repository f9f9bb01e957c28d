hearth_layer(workspace libgit2)

# By its whole path, so that no program in a workspace can stand in for it.
find_program(CTAGS_PROGRAM ctags REQUIRED)
set_source_files_properties(index/symbols.c PROPERTIES COMPILE_DEFINITIONS CTAGS_PROGRAM="${CTAGS_PROGRAM}")
