"""Whether a model reads an edit that is told after the prefix as well as one in a rebuilt prefix.

Each trial changes one number in a pinned file and asks for it, first on the old baseline and then in a new workspace
that has the edited file from the start.
"""

import argparse
import random
import re
from pathlib import Path

from harness.workspaces import Hearth, scratch_hearth

THINGS = ["UPLOAD", "RETRY", "CACHE", "QUEUE", "LOGIN", "SOCKET"]
LIMITS = ["TIMEOUT", "LIMIT", "SIZE", "DELAY", "COUNT"]


def write_settings(workspace: Path, settings: dict[str, int]) -> None:
    workspace.mkdir(exist_ok=True)
    (workspace / "settings.py").write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))


def pinned_workspace(hearth: Hearth, name: str, settings: dict[str, int]) -> Path:
    workspace = hearth.scratch / name
    write_settings(workspace, settings)
    hearth.json(workspace, "pin", "--json", "settings.py")
    return workspace


def gives_value(hearth: Hearth, workspace: Path, name: str, value: int, is_told: bool) -> bool:
    result = hearth.json(workspace, "ask", "--json", *hearth.target, "--max-tokens=32", f"What is the value of {name}?")
    assert (len(result["sources"]) > 1) == is_told, "the baseline moved before the question"
    return re.findall(r"(?<![:\d-])\d{3}\b", result["text"])[:1] == [str(value)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="q8_0", help="a GGUF file of a trained model")
    parser.add_argument("--trials", type=int, default=30)
    options = parser.parse_args()
    chance = random.Random(1)
    before = {f"{thing}_{limit}": chance.randrange(100, 1000) for thing in THINGS for limit in LIMITS}
    told = rebuilt = 0
    with scratch_hearth(options.model) as hearth:
        for trial in range(options.trials):
            name = chance.choice(list(before))
            after = {**before, name: chance.choice([value for value in range(100, 1000) if value != before[name]])}
            edited = pinned_workspace(hearth, f"edited{trial}", before)
            hearth.explain(edited, "Hello")
            write_settings(edited, after)
            told += gives_value(hearth, edited, name, after[name], is_told=True)
            fresh = pinned_workspace(hearth, f"fresh{trial}", after)
            rebuilt += gives_value(hearth, fresh, name, after[name], is_told=False)
    print(f"the edited value, of {options.trials}: {told} told after the prefix, {rebuilt} with a rebuilt prefix")


if __name__ == "__main__":
    main()
