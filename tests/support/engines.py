"""Drives an engine's own table, below the session layer, and makes altered copies of model folders."""

import json
import os
import random
import subprocess

from support.build import BUILD
from support.models import model_path

# "user\nWhat is the capital of France?" in SmolLM2's chat format, and the start of its answer.
QUESTION = [1, 4093, 198, 1780, 314, 260, 3575, 282, 4649, 47, 2, 198, 1, 520, 9531, 198]
ANSWER = [504, 3575, 282, 4649, 314, 7042, 30, 2]


def drive(scratch, path=None, options=None, env=None, **job):
    """Every run also shows that the engine opened no socket and wrote nothing to the user's home."""
    home, cache = scratch / "user", scratch / "cache"
    for folder in home, cache:
        folder.mkdir(exist_ok=True)
    job.update(path=str(path), options=json.dumps(options or {}), cache=str(cache))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    done = subprocess.run(
        [BUILD / "tests" / "drive_engine"],
        input=json.dumps(job),
        env={**inherited, "HOME": str(home), **(env or {})},
        cwd=home,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["sockets"] == 0 and not list(home.iterdir())
    return result


def run(scratch, path, steps, **job):
    result = drive(scratch, path, steps=steps, **job)
    assert "error" not in result, result["error"]
    return result


def refusal(scratch, path, **job):
    """The error, as "code: message"."""
    return "{code}: {message}".format(**drive(scratch, path, **job)["error"])


def labelled(result, steps):
    """The outcomes of the steps that have a "label"."""
    return {step["label"]: outcome for step, outcome in zip(steps, result["steps"], strict=True) if "label" in step}


def random_tokens(seed, count):
    return random.Random(seed).choices(range(100, 40000), k=count)


def linked_copy(name, folder):
    """The test model's files as links; change one only with `rewrite` or `edit_json`."""
    folder.mkdir()
    for file in model_path(name).iterdir():
        (folder / file.name).symlink_to(file)
    return folder


def rewrite(file, change):
    content = change(file.read_bytes())
    file.unlink()
    file.write_bytes(content)


def edit_json(file, changes):
    """`changes` maps dotted paths to values."""
    document = json.loads(file.read_bytes())
    for path, value in changes.items():
        *parents, key = path.split(".")
        inner = document
        for parent in parents:
            inner = inner.setdefault(parent, {})
        inner[key] = value
    rewrite(file, lambda _: json.dumps(document).encode())


def cut_off(file):
    size = file.stat().st_size
    with file.open("rb") as whole:
        start = whole.read(min(size // 2, 100_000))
    file.unlink()
    file.write_bytes(start)
