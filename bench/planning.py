"""The first index, a warm question's planning and the memory that they take, as a workspace grows.

A workspace is made of the source files of the given folders, taken again as often as needed. Each copy is altered,
so that none is found in the index by its content. Planning is all of Hearth's work before the engine starts.
"""

import argparse
import itertools
import os
import random
import statistics
import subprocess
import time
from pathlib import Path

from harness.servers import ROOT
from harness.workspaces import SOURCE_SUFFIXES, Hearth, add_model_option, git, scratch_hearth

QUESTIONS = [
    "where is the connection timeout handled?",
    "how are errors reported when a file cannot be opened?",
    "why does the test of the config parser fail?",
    "what does buffer_append do with its size?",
    "which code retries a request after the server closed the stream?",
]


def fill(workspace: Path, folders: list[Path], count: int) -> None:
    sources = [
        (folder, name)
        for folder in folders
        for name in git(folder, "ls-files", "-z").split("\0")
        if name.endswith(SOURCE_SUFFIXES) and (folder / name).is_file()
    ]
    random.Random(1).shuffle(sources)
    for number, (folder, name) in zip(range(count), itertools.cycle(sources)):
        path = workspace / f"copy{number // len(sources)}" / folder.name / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((folder / name).read_bytes() + f"\n// {number}\n".encode())

    git(workspace, "init")
    git(workspace, "-c", "core.compression=0", "add", "--all", "--force")
    git(workspace, "-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "-m", "Start")


def first_index(hearth: Hearth, workspace: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident MB."""
    started = time.perf_counter()
    command = [*hearth.command, "init", "--map-tokens=2048", "--code-tokens=1024"]
    process = subprocess.Popen(
        command, cwd=workspace, env=hearth.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def worker_peak(hearth: Hearth, workspace: Path) -> float:
    """In MB, the model included."""
    return float(hearth.json(workspace, "node", "status", "--json")["models"][0]["peak_bytes"]) / 2**20


def measure(hearth: Hearth, workspace: Path) -> str:
    files = [workspace / name for name in git(workspace, "ls-files", "-z").split("\0")[:-1]]
    megabytes = sum(path.stat().st_size for path in files) / 1e6
    seconds, index_peak = first_index(hearth, workspace)
    first = hearth.explain(workspace, QUESTIONS[0])["planning_ms"]
    warm = [hearth.explain(workspace, question)["planning_ms"] for question in QUESTIONS * 3]
    edited = []
    for path, question in zip(files, QUESTIONS, strict=False):
        path.write_bytes(path.read_bytes() + b"// edited\n")
        edited.append(hearth.explain(workspace, question)["planning_ms"])
    return (
        f"{len(files)} files, {megabytes:.0f} MB: first index {seconds:.1f} s in {index_peak:.0f} MB; "
        f"planning {first:.0f} ms at first, then {statistics.median(warm):.0f} ms (worst {max(warm):.0f}), "
        f"{statistics.median(edited):.0f} ms after an edit; worker at most {worker_peak(hearth, workspace):.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path, default=[ROOT], help="default: Hearth's")
    parser.add_argument("--files", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--keep", type=Path, help="make the workspaces in this folder, and use them again")
    add_model_option(parser)
    options = parser.parse_args()
    for count in options.files:
        with scratch_hearth(options.model) as hearth:
            workspace = (options.keep or hearth.scratch).resolve() / f"files-{count}"
            if not workspace.exists():
                fill(workspace, [path.resolve() for path in options.repositories], count)
            print(measure(hearth, workspace), flush=True)


if __name__ == "__main__":
    main()
