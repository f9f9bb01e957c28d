"""Fuzzes each target for some seconds."""

import argparse
import json
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from fuzz.seeds import SEEDS, SOURCES, encoded
from support.build import BUILD, ROOT
from support.chat import model_with, template_of

FAMILIES = ["qwen3", "qwen3-coder", "llama3.2", "nemo", "ministral", "phi4", "gemma2"]
NEED_MODELS = {"prompt", "question", "snapshot"}


def write_seeds(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"seed-{number}" for number in range(len(SEEDS[target]))]
    for path, parts in zip(paths, SEEDS[target], strict=True):
        path.write_bytes(encoded(parts))
    return paths


def run_target(target, arguments, scratch, **options):
    models = [str(model_with(template_of(family))) for family in FAMILIES] if target in NEED_MODELS else []
    env = {"FUZZ_TARGET": target, "FUZZ_MODELS": json.dumps(models), "FUZZ_WORDS": str(scratch / "words.json")}
    env |= {"HEARTH_HOME": str(scratch / "home")}
    (scratch / "work").mkdir()
    command = [BUILD / "tests/fuzz_parsers", *arguments]
    return subprocess.run(command, cwd=scratch / "work", env=os.environ | env, check=False, **options)


def write_words(target, scratch):
    code = "".join(path.read_text() for pattern in SOURCES[target] for path in sorted(ROOT.glob(pattern)))
    literals = {found for found in re.findall(r'"((?:[^"\\\n]|\\.)*)"', code) if 0 < len(found) <= 32}
    words = sorted(re.sub(r"\\(.)", r"\1", word.replace("\\n", "\n")) for word in literals if "%" not in word)
    (scratch / "words.json").write_text(json.dumps(words))
    entries = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words)
    (scratch / "words.dict").write_text("".join(f'"{entry}"\n' for entry in entries))


def fuzz(target, seconds):
    """The corpus is kept, so a later run goes on from it."""

    def limit_time():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))

    kept = BUILD / "fuzzed" / target
    write_seeds(target, kept / "corpus")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, open(kept / "log", "w") as log:
        write_words(target, Path(folder))
        limits = ["-max_len=4096", "-len_control=0", "-timeout=20"]
        places = [f"-dict={folder}/words.dict", f"-artifact_prefix={kept}/", kept / "corpus"]
        ran = run_target(target, limits + places, Path(folder), stderr=log, preexec_fn=limit_time)
    passed = ran.returncode == -signal.SIGXCPU
    progress = re.findall(r"^#(\d+).* cov: (\d+)", (kept / "log").read_text(errors="replace"), re.MULTILINE)
    runs, edges = progress[-1] if progress else (0, 0)
    print(f"{target}: {runs} runs, {edges} edges" + ("" if passed else f"; FAILED: see {kept}/log"), flush=True)
    return passed


def replay(path):
    with tempfile.TemporaryDirectory() as folder:
        return run_target(path.parent.name, [path], Path(folder)).returncode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "targets", nargs="*", help=f"of {', '.join(SEEDS)}; or a file that a failed run left, to replay"
    )
    parser.add_argument("--seconds", type=int, default=60, help="of CPU time, for each target")
    given = parser.parse_args()
    results = [
        fuzz(name, given.seconds) if name in SEEDS else replay(Path(name).resolve()) for name in given.targets or SEEDS
    ]
    sys.exit(not all(results))
