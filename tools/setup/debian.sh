# shellcheck shell=bash
# Debian's packages and sources, unpacked into a folder of their own, which needs no root and leaves the system as it is.
# They come from the mirror that this system uses, which must be Debian.

# debian_open FOLDER SUITE ARCHITECTURE: sets `apt` to an apt-get whose state is in FOLDER/apt.
debian_open() {
    local mirror
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    [ -n "$mirror" ] || { say "apt knows no Debian mirror; run this on Debian, after apt-get update" && return 1; }
    mkdir -p "$1"/apt/{lists,archives}/partial
    printf "%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main\n" deb deb-src >"$1/apt/sources.list"
    apt=(apt-get -qq -o APT::Architecture="$3" -o APT::Architectures="$3" -o Dir::State="$1/apt" -o Dir::Cache="$1/apt"
        -o Dir::Etc::SourceList="$1/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o Dir::State::status=/dev/null -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)")
    "${apt[@]}" update
}

# debian_packages FOLDER SUITE ARCHITECTURE PACKAGE...: with all that they depend on.
debian_packages() {
    debian_open "$1" "$2" "$3"
    "${apt[@]}" install --download-only --no-install-recommends "${@:4}"
    for package in "$1"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$1"; done
    rm -r "$1/apt"
}

# debian_sources FOLDER SUITE PINS: each NAME=VERSION into FOLDER/NAME, with Debian's patches. VERSION is the makers':
# Debian withdraws a revision once it has a fix for it.
debian_sources() {
    local name version
    debian_open "$1" "$2" amd64
    while IFS='=' read -r name version; do
        say "fetching the source of $name $version"
        (cd "$1/apt" && "${apt[@]}" source --download-only --only-source "$name")
        dpkg-source --no-copy --extract "$1/apt/${name}_$version"-*.dsc "$1/$name" >/dev/null
    done <"$3"
    rm -r "$1/apt"
}
