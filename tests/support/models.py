"""Test models, made once and kept in the environment cache. `python tests/support/models.py NAME...` prints paths.

Random weights, SmolLM2's tokenizer and template: the names in RANDOM, and SHAPE:WEIGHTS such as "qwen2.5-0.5b:q4_0".
The real SmolLM2-135M-Instruct: the names in BUILT, made by `hearth model build`.
"""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GENERATOR = ROOT / "bench/harness/random_model.py"
RECIPES = ROOT / "share/hearth/recipes"
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("HEARTH_ENV_CACHE") or USER_CACHE / "hearth-env") / "test-models"
REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"

RANDOM = {
    "tiny": ("tiny", "q8_0", {}),
    "tiny_b": ("tiny", "q8_0", {"seed": 1}),
    "tiny_q4_k_m": ("tiny-wide", "q4_k_m", {}),
    "tiny_spm": ("tiny", "q8_0", {"sentencepiece": True}),
    "sliding": ("tiny-sliding", "q8_0", {}),
    "recurrent": ("tiny-recurrent", "q8_0", {}),
    "hybrid": ("tiny-hybrid", "q8_0", {}),
}
BUILT = {
    "q8_0": ("gguf", "q8_0"),
    "q4_k_m": ("gguf", "q4_k_m"),
    "openvino": ("openvino", "int4"),
    "onnx": ("onnx", "int4"),
}


def cached(name, key, fill):
    """The folder for this key, which `fill` is called to make unless an earlier call finished."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}"
    if (folder / ".complete").exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / ".complete").touch()
    return folder


def tokenizer_path():
    """SmolLM2's tokenizer.json, with tokenizer_config.json beside it."""

    def download(folder):
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
        for name in ("tokenizer.json", "tokenizer_config.json"):
            urllib.request.urlretrieve(f"{hub}/{REPOSITORY}/resolve/{REVISION}/{name}", folder / name)

    return cached("tokenizer", REVISION, download) / "tokenizer.json"


def random_model(name):
    shape, weights, options = RANDOM.get(name) or (*name.split(":"), {})
    stem = name.replace(":", "-")

    def write(folder):
        from harness.random_model import SHAPES, write_model

        write_model(folder / f"{stem}.gguf", SHAPES[shape], weights, tokenizer_path(), **options)

    return cached(stem, (GENERATOR.read_bytes(), shape, weights, options, REVISION), write) / f"{stem}.gguf"


def built_model(name):
    recipes = [file.read_bytes() for file in sorted([*RECIPES.glob("convert*"), *RECIPES.glob("*.pins")])]
    # One home for all formats, so that the source is downloaded once.
    home = cached("home", (recipes, REVISION), lambda folder: None)

    def build(folder):
        from support.build import PROGRAM

        model_format, weights = BUILT[name]
        command = [PROGRAM, "model", "build", REPOSITORY, "--revision", REVISION, "--keep-source", "--json"]
        command += ["--format", model_format, "--weights", weights]
        env = {**os.environ, "HEARTH_HOME": str(home)}
        (folder / "built.json").write_bytes(subprocess.check_output(command, env=env))

    return Path(json.loads((cached(name, (recipes, REVISION), build) / "built.json").read_bytes())["path"])


def model_path(name):
    """A file or folder that no test may change."""
    return built_model(name) if name in BUILT else random_model(name)


if __name__ == "__main__":
    sys.path[:1] = [str(ROOT / "bench"), str(ROOT / "tests")]
    for wanted in sys.argv[1:]:
        print(model_path(wanted))
