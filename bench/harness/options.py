"""The options that the benchmarks against other servers share."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.servers import ROOT, Setup


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--model", default="qwen2.5-0.5b:q4_0", help="a GGUF file, or SHAPE:WEIGHTS for random weights")
    parser.add_argument("--llama-server", default="llama-server", help="the peer's program")
    parser.add_argument("--threads", type=int, default=min(len(os.sched_getaffinity(0)), 8))
    parser.add_argument("--device", default="cpu", choices=["cpu", "gpu"])
    parser.add_argument("--depth", type=int, default=8192, help="tokens in the shared prefix")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--output", type=Path, help="also write every sample here, as JSON")
    return parser


def model_file(name: str) -> Path:
    if Path(name).is_file():
        return Path(name).resolve()
    return Path(subprocess.check_output([sys.executable, ROOT / "tests/support/models.py", name], text=True).strip())


@contextmanager
def setup_from(given: argparse.Namespace, room: int, *other_models: str) -> Iterator[Setup]:
    """The context holds the prefix and `room` more tokens."""
    models = [model_file(name) for name in (given.model, *other_models)]
    with tempfile.TemporaryDirectory(prefix="hearth-bench-") as folder:
        yield Setup(models, given.threads, given.depth + room, Path(folder), given.device)


def heading(setup: Setup, prefix_tokens: int) -> str:
    return f"{setup.models[0].name}, {setup.device}, {setup.threads} threads, a prefix of {prefix_tokens} tokens"
