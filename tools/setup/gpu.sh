# shellcheck shell=bash
# Which GPU backend llama.cpp is compiled with.

# has_vulkan_gpu ROOT: whether the system under ROOT has a GPU, and a Vulkan driver other than Mesa's software one.
has_vulkan_gpu() {
    compgen -G "$1/dev/dri/renderD*" >/dev/null || [ -e "$1/dev/nvidiactl" ] || return 1
    local manifest
    for manifest in "$1"/{etc,usr/share,usr/local/share}/vulkan/icd.d/*.json; do
        [[ -e $manifest && ${manifest##*/} != lvp* ]] && return
    done
    [ -n "${VK_DRIVER_FILES-}" ]
}

# gpu_backend ROOT: prints vulkan or none. Whoever sets CMAKE_ARGS has chosen already.
gpu_backend() {
    case ${HEARTH_GPU:-auto} in
    auto) if [ -z "${CMAKE_ARGS-}" ] && has_vulkan_gpu "$1"; then echo vulkan; else echo none; fi ;;
    vulkan | none) echo "$HEARTH_GPU" ;;
    *) say "HEARTH_GPU is auto, vulkan or none, not $HEARTH_GPU" && return 1 ;;
    esac
}
