# Finds a llama.cpp that Hearth supports: under $LLAMACPP_ROOT if that is set, else where systems install it.
# Run as a script (cmake -P), it fails when there is none.
if(DEFINED ENV{LLAMACPP_ROOT})
  set(roots $ENV{LLAMACPP_ROOT})
else()
  set(roots /usr/local /usr /opt/homebrew)
endif()
set(library_folders llama_cpp/lib lib lib64 lib/x86_64-linux-gnu lib/aarch64-linux-gnu)

find_path(LlamaCpp_INCLUDE_DIR llama.h PATHS ${roots} PATH_SUFFIXES include NO_DEFAULT_PATH NO_CACHE)
foreach(name llama ggml ggml-base)
  find_library(LlamaCpp_${name} ${name} PATHS ${roots} PATH_SUFFIXES ${library_folders} NO_DEFAULT_PATH NO_CACHE)
endforeach()
if(LlamaCpp_INCLUDE_DIR)
  # The newest call that the engine makes.
  file(STRINGS ${LlamaCpp_INCLUDE_DIR}/llama.h LlamaCpp_RECENT_ENOUGH REGEX llama_batch_ext_init LIMIT_COUNT 1)
endif()

if(LlamaCpp_RECENT_ENOUGH AND LlamaCpp_llama AND LlamaCpp_ggml AND LlamaCpp_ggml-base)
  set(LlamaCpp_FOUND TRUE)
  set(LlamaCpp_LIBRARIES ${LlamaCpp_llama} ${LlamaCpp_ggml} ${LlamaCpp_ggml-base})
elseif(CMAKE_SCRIPT_MODE_FILE)
  message(FATAL_ERROR "no supported llama.cpp under ${roots}")
endif()
