# Included into llama.cpp's project: Hearth links only libllama and ggml, and the rest is a third of the build.
set(LLAMA_BUILD_COMMON OFF CACHE BOOL "" FORCE)
