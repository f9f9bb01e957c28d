"""How often the right file is found: commit subjects are the questions, and the files that they changed the answers.

Each question is asked in a checkout of its commit's parent, so neither the change nor its message can be seen. The
commits are the latest that modify one to three source files and have a subject of at least three words. A question
is found when one of those files is.
"""

import argparse
import json
import re
import sqlite3
import subprocess
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.report import note
from harness.servers import ROOT
from harness.workspaces import SOURCE_SUFFIXES, Hearth, add_model_option, git, scratch_hearth

TOP = 5
MAP_TOKENS = CODE_TOKENS = 1024
Outcomes = dict[str, list[bool]]


@dataclass
class Case:
    commit: str
    question: str
    answers: set[str]


def cases_of(repository: Path, count: int) -> list[Case]:
    log = git(
        repository, "log", "--no-merges", "--no-renames", "-n", str(20 * count), "--name-status", "--format=%x00%H %s"
    )
    cases = []
    for entry in log.split("\0")[1:]:
        heading, *changes = entry.strip().split("\n")
        commit, _, subject = heading.partition(" ")
        answers = {line[2:] for line in changes if line.startswith("M\t") and line.endswith(SOURCE_SUFFIXES)}
        if 1 <= len(answers) <= 3 and len(subject.split()) >= 3:
            cases.append(Case(commit, subject, answers))
    return cases[:count][::-1]


class Bm25:
    """SQLite's FTS5 over each text file's path and content."""

    def __init__(self, checkout: Path) -> None:
        self.checkout = checkout
        self.rows: dict[tuple[str, str], int | None] = {}
        self.database = sqlite3.connect(":memory:")
        self.database.execute("CREATE VIRTUAL TABLE files USING fts5(path, body)")

    def follow(self, blobs: set[tuple[str, str]]) -> None:
        for gone in self.rows.keys() - blobs:
            self.database.execute("DELETE FROM files WHERE rowid = ?", [self.rows.pop(gone)])
        for name, blob in blobs - self.rows.keys():
            content = (self.checkout / name).read_bytes()
            row = [name, content.decode(errors="replace")]
            self.rows[name, blob] = (
                None if b"\0" in content else self.database.execute("INSERT INTO files VALUES (?, ?)", row).lastrowid
            )

    def ranked(self, question: str) -> list[str]:
        query = " OR ".join(f'"{word}"' for word in re.findall(r"[^\W_]+", question))
        rows = self.database.execute("SELECT path FROM files WHERE files MATCH ? ORDER BY rank LIMIT 200", [query])
        return [path for (path,) in rows]


def tracked_files(checkout: Path) -> set[tuple[str, str]]:
    entries = [entry.split("\t", 1) for entry in git(checkout, "ls-files", "--stage", "-z").split("\0")[:-1]]
    return {(name, facts.split()[1]) for facts, name in entries if facts.startswith("100")}


def names_one(text: str, answers: set[str]) -> bool:
    return any(re.search(rf"(^|\s){re.escape(name)}([:,]|$)", text, re.MULTILINE) for name in answers)


def ask_aider(aider: "subprocess.Popen[str]", checkout: Path, files: list[str], question: str) -> Any:
    assert aider.stdin and aider.stdout
    print(json.dumps({"root": str(checkout), "files": files, "question": question}), file=aider.stdin, flush=True)
    return json.loads(aider.stdout.readline())


def start_aider(python: str, tokenizer: str) -> "subprocess.Popen[str]":
    command = [python, "-I", str(ROOT / "bench/harness/aider_map.py"), tokenizer, str(MAP_TOKENS + CODE_TOKENS)]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )


def measure(hearth: Hearth, repository: Path, options: argparse.Namespace) -> Outcomes:
    checkout = hearth.scratch / repository.name
    git(hearth.scratch, "clone", "--shared", str(repository), str(checkout))
    hearth.init(checkout, MAP_TOKENS, CODE_TOKENS)
    bm25 = Bm25(checkout)
    found: Outcomes = defaultdict(list)
    with ExitStack() as stack:
        aider = stack.enter_context(start_aider(*options.aider)) if options.aider else None
        for number, case in enumerate(cases_of(repository, options.questions)):
            try:
                git(checkout, "checkout", "--force", f"{case.commit}^")
            except subprocess.CalledProcessError as failure:
                note(f"skipped {case.commit}: {failure.stderr.splitlines()[0]}")
                continue
            files = tracked_files(checkout)
            bm25.follow(files)
            plain = bm25.ranked(case.question)
            manifest = hearth.explain(checkout, case.question)
            rankings = {
                "Hearth": manifest["ranked_files"],
                "BM25": plain,
                "BM25, source files only": [name for name in plain if name.endswith(SOURCE_SUFFIXES)],
            }
            if aider and number % options.aider_every == 0:
                reply = ask_aider(aider, checkout, sorted(name for name, _ in files), case.question)
                rankings |= {"aider": reply["ranked"], "Hearth, on aider's questions": manifest["ranked_files"]}
                shown = manifest["prompt"].replace(case.question, "")
                found["named in the budget: aider"].append(names_one(reply["map"], case.answers))
                found["named in the budget: Hearth"].append(names_one(shown, case.answers))
            for method, ranked in rankings.items():
                found[f"top {TOP}: {method}"].append(not case.answers.isdisjoint(ranked[:TOP]))
    return found


def report(name: str, found: Outcomes) -> None:
    print(name)
    for method, outcomes in sorted(found.items()):
        print(f"  {method:40} {sum(outcomes) / len(outcomes):6.1%} of {len(outcomes)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path, default=[ROOT], help="with history (default: Hearth's)")
    parser.add_argument("--questions", type=int, default=100, help="for each repository")
    parser.add_argument(
        "--aider",
        nargs=2,
        metavar=("PYTHON", "TOKENIZER"),
        help="a Python with aider-chat, and the model's tokenizer.json",
    )
    parser.add_argument("--aider-every", type=int, default=1, metavar="N", help="put only every Nth question to aider")
    add_model_option(parser)
    options = parser.parse_args()
    total: Outcomes = defaultdict(list)
    for repository in options.repositories:
        with scratch_hearth(options.model) as hearth:
            found = measure(hearth, repository.resolve(), options)
        report(repository.name, found)
        for method, outcomes in found.items():
            total[method] += outcomes
    report("all", total)


if __name__ == "__main__":
    main()
