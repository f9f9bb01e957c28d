hearth_layer(workspace libgit2)

find_program(CTAGS_PROGRAM ctags${CMAKE_EXECUTABLE_SUFFIX} REQUIRED)
hearth_bundle(ctags${CMAKE_EXECUTABLE_SUFFIX} ${CTAGS_PROGRAM})
