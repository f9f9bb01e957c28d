# shellcheck shell=bash
# Cached, pinned environments. Sourced by tools/env and by the model recipes.

environments=${HEARTH_ENV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hearth-env}

say() { printf 'hearth set-up: %s\n' "$*" >&2; }

# Prints the folder for NAME, keyed by everything on standard input.
keyed() { printf '%s/%s-%s' "$environments" "$1" "$(sha256sum | cut -c1-12)"; }

# ensure FOLDER COMMAND...: runs COMMAND to fill FOLDER, unless an earlier run finished.
ensure() {
    local folder=$1
    shift
    [ -e "$folder/.complete" ] && return
    mkdir -p "$environments"
    (
        flock 9
        [ -e "$folder/.complete" ] && exit
        rm -rf "$folder"
        "$@" >&2 9>&-
        touch "$folder/.complete"
    ) 9>"$folder.lock"
}

fetch_micromamba() {
    local folder=$1 release=$2 platform digest
    case "$(uname -sm)" in
    'Linux x86_64') platform=linux-64 digest=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3 ;;
    'Linux aarch64') platform=linux-aarch64 digest=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7 ;;
    *) say "install micromamba and put it on the PATH: no download is pinned for $(uname -sm)" && return 1 ;;
    esac
    say "fetching micromamba $release"
    mkdir -p "$folder"
    curl --fail --location --progress-bar --output "$folder/micromamba" \
        "${HEARTH_MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}/$release/micromamba-$platform"
    if ! sha256sum --check --status <<<"$digest  $folder/micromamba"; then
        say "the micromamba download does not match its checksum; try again"
        return 1
    fi
    chmod +x "$folder/micromamba"
}

# conda_create FOLDER PINS: installs the conda-forge packages that the file PINS names.
conda_create() {
    local micromamba release=2.9.0-0
    if ! micromamba=$(command -v micromamba); then
        ensure "$environments/micromamba-$release" fetch_micromamba "$environments/micromamba-$release" "$release"
        micromamba=$environments/micromamba-$release/micromamba
    fi
    say "installing $(basename "$2" .pins) tools into $1"
    "$micromamba" create --yes --root-prefix "$environments/packages" --prefix "$1" \
        --channel conda-forge --override-channels --file "$2"
}

pip_install() { python -m pip install --disable-pip-version-check --root-user-action=ignore "$@"; }
