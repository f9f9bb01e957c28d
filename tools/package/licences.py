"""Gathers the licences of everything in an installed tree that is not Hearth's."""

import email
import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
NOTICE = re.compile(r"licen[cs]e|copying|copyright|notice|third.?party", re.IGNORECASE)
# llama.cpp's installed files hold no copy of its licence, which is MIT like Hearth's.
LLAMACPP_HOLDERS = "Copyright (c) 2023-2026 The ggml authors\nCopyright 2024 Mozilla Foundation"


class Component(NamedTuple):
    name: str
    version: str
    licence: str
    source: str
    texts: list[Path]


def notices_in(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if NOTICE.search(path.name)]


def conda_packages(tools: Path, taken: list[Path]) -> Iterator[Component]:
    ours = (path.resolve() for path in taken if path.resolve().is_relative_to(tools.resolve()))
    unowned = {str(path.relative_to(tools.resolve())) for path in ours}
    for record in sorted(tools.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        # Rust's standard library is linked into the program.
        if unowned.isdisjoint(package["files"]) and package["name"] != "rust":
            continue
        unowned.difference_update(package["files"])
        info = Path(package["extracted_package_dir"]) / "info"
        texts = [*info.glob("licenses/*")]
        texts = texts or [tools / name for name in package["files"] if name.startswith("share/licenses/")]
        home = json.loads((info / "about.json").read_bytes()).get("home", "")
        source = f"{home} (conda-forge build {package['build']})"
        yield Component(package["name"], package["version"], package["license"], source, texts)
    if unowned:
        raise SystemExit(f"no package, and so no licence, is known for {', '.join(sorted(unowned))}")


def wheel_packages(folder: Path, names: str = "*") -> Iterator[Component]:
    for record in sorted(folder.glob(f"{names}.dist-info")):
        about = email.message_from_bytes((record / "METADATA").read_bytes())
        tops = {folder / line.split("/")[0] for line in (record / "RECORD").read_text().splitlines()}
        texts = [
            text for top in sorted(tops) if top.parent == folder != top and top.name != ".." for text in notices_in(top)
        ]
        licence = about["License-Expression"] or about["License"] or "see its notices"
        yield Component(about["Name"], about["Version"], licence, "its makers' wheel", texts)


def crates() -> Iterator[Component]:
    command = ["cargo", "metadata", "--format-version", "1", "--filter-platform", "host-tuple"]
    for crate in json.loads(subprocess.check_output(command, cwd=ROOT / "glue"))["packages"]:
        if crate["source"]:
            texts = notices_in(Path(crate["manifest_path"]).parent)
            yield Component(crate["name"], crate["version"], crate["license"], crate["repository"] or "", texts)


def write_index(folder: Path, components: list[Component]) -> None:
    """Gives each component a folder of its texts, and a line in index.tsv."""
    rows = ["name\tversion\tlicence\tsource"]
    for component in sorted(components):
        rows.append("\t".join(component[:4]))
        own = folder / f"{component.name}-{component.version}"
        for text in component.texts:
            own.mkdir(parents=True, exist_ok=True)
            if text.is_dir():
                shutil.copytree(text, own / text.name)
            else:
                shutil.copyfile(text, own / text.name)
    (folder / "index.tsv").write_text("\n".join(rows) + "\n")


def write(folder: Path, environments: list[Path], taken: list[Path], wheels: list[Path]) -> None:
    (folder / "llama.cpp").mkdir(parents=True)
    mit = (ROOT / "LICENSE").read_text()
    (folder / "llama.cpp/LICENSE").write_text(re.sub("^Copyright.*", LLAMACPP_HOLDERS, mit, flags=re.MULTILINE))
    llamacpp = Component("llama.cpp", "", "MIT", "https://github.com/ggml-org/llama.cpp", [])
    from_wheels = (each for root in wheels for each in wheel_packages(root))
    packages = (each for tools in environments for each in conda_packages(tools, taken))
    write_index(folder, [llamacpp, *packages, *from_wheels, *crates()])
