"""windows.py BUILD TREE: adds to an installed tree for Windows what it needs from elsewhere, with the licences."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import licences

TOOLS = Path(os.environ["HEARTH_TOOLS"])
# Windows ML's wheel grants no right to pass it on, so users add it themselves.
WHEELS = "onnxruntime*"


def source_packages() -> Iterator[licences.Component]:
    for pin in (licences.ROOT / "tools/setup/windows-sources.pins").read_text().split():
        name, version = pin.split("=")
        terms = Path(os.environ["WINDOWS_SOURCES"], name, "debian/copyright")
        if name != "cmocka":
            yield licences.Component(name, version, "see its notices", "Debian 13's source package", [terms])


def compiler_libraries() -> licences.Component:
    zig = Path(os.environ["ZIG"]).parent
    texts = [zig / "LICENSE", zig / "lib/libc/mingw/COPYING", zig / "lib/libunwind/LICENSE.TXT"]
    return licences.Component("zig-mingw-w64-libunwind", "0", "see its notices", "the ziglang wheel", texts)


def main(build: Path, tree: Path) -> None:
    linked, private = build / "lib/hearth", tree / "lib/hearth"
    for name in ("ctags.exe", "certificates.pem"):
        shutil.copyfile(linked / name, private / name)
    wheels = (linked / "ortgenai").resolve()
    for path in [*wheels.glob(f"{WHEELS}/**/*.dll"), *wheels.glob(f"{WHEELS}.dist-info/METADATA")]:
        target = private / "ortgenai" / path.relative_to(wheels)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    components = [
        *licences.conda_packages(TOOLS, [linked / "certificates.pem"]),
        *licences.wheel_packages(wheels, WHEELS),
        *licences.crates(),
        *source_packages(),
        compiler_libraries(),
    ]
    licences.write_index(tree / "share/doc/hearth/licenses", components)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
