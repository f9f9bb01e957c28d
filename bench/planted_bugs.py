"""How often the code behind a failing test reaches the prompt.

One operator of a project is swapped at a time, and its tests are run through `hearth run`. If they fail, the prompt for
"find why this test fails" is examined. The bug is part of the copy's only commit, so no diff or history gives it away.
"""

import argparse
import random
import re
import shutil
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.workspaces import Hearth, add_model_option, git, scratch_hearth

MAP_TOKENS, CODE_TOKENS = 512, 768
SWAPS = {"==": "!=", "!=": "==", "<": ">", ">": "<", "<=": "<", ">=": ">", "+": "-", "-": "+", "&&": "||", "and": "or"}
STATEMENT = re.compile(r"\s*(}? ?(else )?if|elif|return|(let |const |var )?[\w.]+ :?=) ")
BUILD_FAILED = re.compile(r"build failed|could not compile|during collection")
TIMED_OUT = 124


@dataclass
class Bug:
    name: str
    line: int
    operator: str


def possible_bugs(copy: Path, pattern: str) -> list[Bug]:
    names = sorted(str(path.relative_to(copy)) for path in copy.glob(pattern) if "test" not in path.name)
    bugs = [
        Bug(name, number, operator)
        for name in names
        for number, line in enumerate((copy / name).read_text().split("\n"), 1)
        for operator in SWAPS
        if STATEMENT.match(line) and f" {operator} " in line
    ]
    random.Random(1).shuffle(bugs)
    return bugs


def with_bug(text: str, bug: Bug) -> str:
    lines = text.split("\n")
    lines[bug.line - 1] = lines[bug.line - 1].replace(f" {bug.operator} ", f" {SWAPS[bug.operator]} ", 1)
    return "\n".join(lines)


def tests_fail(hearth: Hearth, copy: Path, command: list[str]) -> bool:
    whole = ["timeout", "120", *hearth.command, "run", "--", *command]
    env = {**hearth.env, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(whole, cwd=copy, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    return done.returncode not in (0, TIMED_OUT) and not BUILD_FAILED.search(done.stdout.decode(errors="replace"))


def examine(hearth: Hearth, copy: Path, bug: Bug) -> tuple[bool, bool, int]:
    """Whether the faulty line is shown, whether any of its file is, and the tokens after the prefix."""
    git(copy, "commit", "--all", "--amend", "--no-edit")
    manifest = hearth.explain(copy, "find why this test fails")
    pieces = [part for part in manifest["segments"] if part["kind"] == "code" and part["path"] == bug.name]
    has_line = any(part["first_line"] <= bug.line <= part["last_line"] for part in pieces)
    return has_line, bool(pieces), manifest["prompt_tokens"] - manifest["stable_tokens"]


def measure(hearth: Hearth, options: argparse.Namespace) -> list[tuple[bool, bool, int]]:
    copy = hearth.scratch / "project"
    shutil.copytree(options.project, copy, ignore=shutil.ignore_patterns(".git"))
    for arguments in (["init"], ["add", "--all"], ["commit", "-m", "Start"]):
        git(copy, *arguments)
    hearth.init(copy, MAP_TOKENS, CODE_TOKENS)
    if tests_fail(hearth, copy, options.command):
        raise SystemExit("the tests fail without a bug")
    outcomes: list[tuple[bool, bool, int]] = []
    for bug in possible_bugs(copy, options.sources):
        text = (copy / bug.name).read_text()
        (copy / bug.name).write_text(with_bug(text, bug))
        if tests_fail(hearth, copy, options.command):
            outcomes.append(examine(hearth, copy, bug))
        (copy / bug.name).write_text(text)
        if len(outcomes) == options.bugs:
            break
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("sources", help="a pattern for the files that get bugs, such as 'src/*.rs'")
    parser.add_argument("command", nargs="+", help="runs the tests; put -- before it")
    parser.add_argument("--bugs", type=int, default=10)
    add_model_option(parser)
    options = parser.parse_args()
    with scratch_hearth(options.model) as hearth:
        outcomes = measure(hearth, options)
    if not outcomes:
        raise SystemExit("no bug made the tests fail")
    lines, files, tokens = zip(*outcomes, strict=True)
    print(
        f"{options.project.name}: of {len(outcomes)} bugs, the prompt has the line of {sum(lines)} and the file of "
        f"{sum(files)}, in {statistics.mean(tokens):.0f} tokens after the prefix"
    )


if __name__ == "__main__":
    main()
