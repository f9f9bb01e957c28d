"""bundle.py BUILD TREE: copies into an installed tree all that it needs from the build environment."""

import filecmp
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import licences

ENVIRONMENTS = [Path(os.environ[name]) for name in ("HEARTH_TOOLS", "HEARTH_VULKAN_TOOLS") if os.environ.get(name)]
# Under lib/hearth, where a binary's libraries are looked for after its own folder.
LIBRARY_FOLDERS = ("libraries", "llamacpp", "openvino/libs")
# Hearth reads only IR, through the C++ API.
UNUSED_OPENVINO = re.compile(r"libopenvino_(c\.so|(?!ir_)\w+_frontend)|.*\.pc$")
UNUSED_ONNX = re.compile(r".*\.(py|pyc|pyi)$|.*\.cpython-")
NO_FOLDER = b"/nonexistent"


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy(source, target)


def copy_files(sources: Iterable[Path], folder: Path, unused: re.Pattern[str] | None = None) -> None:
    for source in sources:
        if source.is_file() and not (unused and unused.match(source.name)):
            copy(source, folder / source.name)


def copy_onnx_runtime(wheels: Path, folder: Path) -> None:
    """Keeps the wheels' layout, so that the engine reads this folder as it reads any ORTGENAI_ROOT."""
    for package in {library.parent for library in wheels.rglob("lib*.so*")}:
        copy_files(package.iterdir(), folder / package.relative_to(wheels), UNUSED_ONNX)
    for record in wheels.glob("*.dist-info/METADATA"):
        copy(record, folder / record.relative_to(wheels))


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def forget_environment(binary: Path) -> None:
    """conda writes its folder into libraries as where settings and plugins are. Elsewhere, anyone might own that."""

    def shortened(found: re.Match[bytes]) -> bytes:
        return found[0].replace(found[1], NO_FOLDER).ljust(len(found[0]), b"\0")

    folders = b"|".join(re.escape(bytes(folder)) for folder in ENVIRONMENTS)
    binary.write_bytes(re.sub(rb"(%s)[^\0]*" % folders, shortened, binary.read_bytes()))


def copy_tool(source: Path, target: Path) -> None:
    copy(source, target)
    forget_environment(target)


def relocate(tree: Path) -> list[Path]:
    """Gives each binary its libraries and a relative path to them. Returns what was taken from the environment."""
    private = tree / "lib/hearth"
    shared = [private / name for name in LIBRARY_FOLDERS]
    pending = [path for path in files_under(tree) if is_binary(path)]
    taken = []
    while pending:
        binary = pending.pop()
        # The engines' libraries also open their neighbours by name. bin and lib are shared with other software.
        search = [binary.parent] if binary.parent.parent.is_relative_to(private) else []
        for name in subprocess.check_output(["patchelf", "--print-needed", binary], text=True).split():
            folder = next((folder for folder in search + shared if (folder / name).exists()), None)
            # What the environment lacks is the system's: the C library, and GPU drivers.
            source = next((path for root in ENVIRONMENTS if (path := root / "lib" / name).exists()), None)
            if not folder and source:
                folder = shared[0]
                copy_tool(source, folder / name)
                taken.append(source)
                pending.append(folder / name)
            if folder and folder not in search:
                search.append(folder)
        if not binary.is_relative_to(private / "openvino") and not binary.is_relative_to(private / "ortgenai"):
            subprocess.run(["strip", "--strip-debug", binary], check=True)
        paths = ":".join(f"$ORIGIN/{os.path.relpath(folder, binary.parent)}" for folder in search or [private])
        # An RPATH, unlike a RUNPATH, comes before the user's LD_LIBRARY_PATH.
        subprocess.run(["patchelf", "--force-rpath", "--set-rpath", paths, binary], check=True)
    return taken


def link_equal_files(folder: Path) -> None:
    """Wheels cannot hold links, and ONNX Runtime's plugin brings a second OpenVINO."""
    by_size: dict[int, list[Path]] = {}
    for path in files_under(folder):
        earlier = by_size.setdefault(path.stat().st_size, [])
        equal = next((other for other in earlier if filecmp.cmp(other, path, shallow=False)), None)
        if equal:
            path.unlink()
            path.hardlink_to(equal)
        else:
            earlier.append(path)


def main(build: Path, tree: Path) -> None:
    linked, private = build / "lib/hearth", tree / "lib/hearth"
    wheels = []
    copy_tool(linked / "ctags", private / "ctags")
    copy(linked / "certificates.pem", private / "certificates.pem")
    copy_files((linked / "llamacpp").glob("libggml-*.so*"), private / "llamacpp")
    if (private / "engines/openvino.so").exists():
        wheels.append(Path(os.environ["OPENVINO_ROOT"]))
        copy_files((wheels[-1] / "openvino/libs").iterdir(), private / "openvino/libs", UNUSED_OPENVINO)
    if (linked / "ortgenai").exists():
        wheels.append((linked / "ortgenai").resolve())
        copy_onnx_runtime(wheels[-1], private / "ortgenai")
    taken = [linked / "ctags", linked / "certificates.pem", *relocate(tree)]
    link_equal_files(private)
    licences.write(tree / "share/doc/hearth/licenses", ENVIRONMENTS, taken, wheels)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
