# shellcheck shell=bash
# Exports LLAMACPP_ROOT: a supported llama.cpp that is installed, or else the pinned one, compiled for this machine.
source "$setup/gpu.sh"

compile_llamacpp() {
    if [ -n "$vulkan" ]; then
        say "found a GPU: llama.cpp gets its Vulkan backend, which takes about ten minutes more (HEARTH_GPU=none leaves it out)"
        export VULKAN_SDK=$vulkan LDFLAGS="-Wl,-rpath,$vulkan/lib" CMAKE_ARGS="-DGGML_VULKAN=ON ${CMAKE_ARGS-}"
    fi
    say "compiling llama.cpp for this machine (a few minutes, once)"
    CMAKE_ARGS="-DLLAVA_BUILD=OFF -DLLAMA_OPENSSL=OFF ${CMAKE_ARGS-}
        -DCMAKE_PROJECT_llama.cpp_INCLUDE=$setup/llamacpp-options.cmake" \
        pip_install --verbose --no-deps --no-cache-dir --no-binary llama-cpp-python --target "$1" \
        --requirement "$setup/llamacpp.pins"
}

if [ -z "${LLAMACPP_ROOT-}" ] && ! cmake -P "$root/cmake/FindLlamaCpp.cmake" >/dev/null 2>&1; then
    backend=$(gpu_backend "")
    vulkan=$([ "$backend" = none ] || keyed vulkan <"$setup/vulkan.pins")
    [ -z "$vulkan" ] || ensure "$vulkan" conda_create "$vulkan" "$setup/vulkan.pins"
    # The CPU is part of the key: a home folder may be shared between machines.
    LLAMACPP_ROOT=$({
        cat "$setup/llamacpp.pins" "$setup/llamacpp-options.cmake"
        echo "$tools $vulkan${CMAKE_ARGS-}"
        cc -march=native -dM -E - </dev/null | sort
    } | keyed llamacpp)
    ensure "$LLAMACPP_ROOT" compile_llamacpp "$LLAMACPP_ROOT"
    export LLAMACPP_ROOT HEARTH_VULKAN_TOOLS=$vulkan
fi
