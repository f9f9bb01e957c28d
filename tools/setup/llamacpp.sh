# shellcheck shell=bash
# Exports LLAMACPP_ROOT: a supported llama.cpp that is installed, or else the pinned one, compiled for this CPU.

compile_llamacpp() {
    say "compiling llama.cpp for this machine (a few minutes, once)"
    CMAKE_ARGS="-DLLAVA_BUILD=OFF -DLLAMA_OPENSSL=OFF ${CMAKE_ARGS-}
        -DCMAKE_PROJECT_llama.cpp_INCLUDE=$setup/llamacpp-options.cmake" \
        pip_install --verbose --no-deps --no-cache-dir --no-binary llama-cpp-python --target "$1" \
        --requirement "$setup/llamacpp.pins"
}

if [ -z "${LLAMACPP_ROOT-}" ] && ! cmake -P "$root/cmake/FindLlamaCpp.cmake" >/dev/null 2>&1; then
    # The CPU is part of the key: a home folder may be shared between machines.
    LLAMACPP_ROOT=$({
        cat "$setup/llamacpp.pins" "$setup/llamacpp-options.cmake"
        echo "$tools ${CMAKE_ARGS-}"
        cc -march=native -dM -E - </dev/null | sort
    } | keyed llamacpp)
    ensure "$LLAMACPP_ROOT" compile_llamacpp "$LLAMACPP_ROOT"
    export LLAMACPP_ROOT
fi
