"""How close `hearth silicon plan` comes to the best route: its choice, timed again in a second run that tries all."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness.options import model_file
from harness.servers import ROOT


def plan(home: Path, *arguments: str) -> Any:
    command = [str(ROOT / "build/bin/hearth"), "silicon", "plan", "--json", *arguments]
    return json.loads(subprocess.check_output(command, env={**os.environ, "HEARTH_HOME": str(home)}))


def route_of(trial: Any) -> tuple[str, str, int, int]:
    return trial["runtime"], trial["device"], trial["measured"]["threads"], trial["measured"]["grid"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="a data folder's models/; default: SmolLM2-135M in three formats")
    parser.add_argument("--model", default="smollm2-135m-instruct")
    given = parser.parse_args()
    models = given.models or [model_file(name) for name in ("openvino", "onnx", "q8_0")][-1].parents[3]
    with tempfile.TemporaryDirectory(prefix="hearth-bench-") as folder:
        home = Path(folder)
        (home / "data").mkdir()
        (home / "data/models").symlink_to(models.resolve())
        first = plan(home, "--model", given.model)
        profile = json.loads((home / f"data/profiles/{first['plan']['profile']}.json").read_text())
        trials = plan(home, "--model", given.model, "--all")["trials"]

    chosen = route_of(profile)
    times = {route_of(t): t["measured"]["answer_ms"] for t in trials if t.get("measured", {}).get("exact")}
    for route, milliseconds in sorted(times.items(), key=lambda entry: entry[1]):
        print(
            "{:9} {:6} {:2} threads, grid {:<4}".format(*route), f"{milliseconds:8.0f} ms", "chosen" * (route == chosen)
        )
    print(
        f"chosen in {len(first['trials'])} trials; {times[chosen] / min(times.values()):.2f}x the best of {len(trials)}"
    )


if __name__ == "__main__":
    main()
