"""Runs Hearth on workspaces, with a home of its own, for the benchmarks that need no real model."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.options import model_file
from harness.servers import PROGRAM

SOURCE_SUFFIXES = (
    ".c",
    ".h",
    ".cc",
    ".cpp",
    ".hpp",
    ".go",
    ".rs",
    ".py",
    ".js",
    ".mjs",
    ".jsx",
    ".ts",
    ".tsx",
    ".java",
    ".rb",
    ".tcl",
)


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="tiny", help="a GGUF file, of which only the tokenizer matters")


def git(folder: Path, *arguments: str) -> str:
    command = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True, errors="replace").stdout


class Hearth:
    def __init__(self, scratch: Path, model: str) -> None:
        self.scratch = scratch
        self.command = [str(PROGRAM)]
        self.target = ["--model", model, "--threads", "1", "--ctx", "8192"]
        self.env = {**os.environ, "HEARTH_HOME": str(scratch / "home")}

    def json(self, folder: Path, *arguments: str) -> Any:
        command = [*self.command, *arguments]
        done = subprocess.run(
            command, cwd=folder, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        if done.returncode:
            sys.exit(done.stderr.decode())
        return json.loads(done.stdout)

    def init(self, folder: Path, map_tokens: int, code_tokens: int) -> Any:
        return self.json(folder, "init", "--json", f"--map-tokens={map_tokens}", f"--code-tokens={code_tokens}")

    def explain(self, folder: Path, question: str) -> Any:
        return self.json(folder, "node", "explain-context", "--json", "--prompt", *self.target, "--", question)

    def stop(self) -> None:
        subprocess.run([*self.command, "node", "stop"], env=self.env, capture_output=True, check=False)


@contextmanager
def scratch_hearth(model: str) -> Iterator[Hearth]:
    with tempfile.TemporaryDirectory(prefix="hearth-bench-") as scratch:
        hearth = Hearth(Path(scratch), str(model_file(model)))
        try:
            yield hearth
        finally:
            hearth.stop()
