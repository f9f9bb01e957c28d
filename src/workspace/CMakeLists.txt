hearth_layer(workspace libgit2)

find_program(CTAGS_PROGRAM ctags REQUIRED)
hearth_bundle(ctags ${CTAGS_PROGRAM})
