"""The wait for the first token when the first pinned file was just edited.

Hearth is asked through its CLI, straight after the edit. llama-server is given the prompt that a fresh copy of the
workspace would have, and already holds all of it that comes before the edit.
"""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from harness.options import heading, parser_for, setup_from
from harness.peers import BEST_FLAGS
from harness.prompts import Source
from harness.report import Report, note
from harness.servers import PROGRAM, LlamaServer, Setup

FILES = 8
QUESTION = "What is RETRY_LIMIT?"


def hearth(setup: Setup, workspace: Path, *arguments: str, with_model: bool = True) -> str:
    model = ["--model", str(setup.models[0]), "--threads", str(setup.threads), "--ctx", str(setup.context)]
    command = [str(PROGRAM), *arguments, *(model if with_model else [])]
    env = os.environ | {"HEARTH_HOME": str(setup.folder / "home")}
    return subprocess.check_output(
        command, cwd=workspace, env=env, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, text=True
    )


def pin_all(setup: Setup, workspace: Path) -> None:
    hearth(setup, workspace, "init", with_model=False)
    hearth(setup, workspace, "pin", *sorted(path.name for path in workspace.iterdir()), with_model=False)


def rebuilt_prompt(setup: Setup, workspace: Path, name: str) -> str:
    copy = Path(shutil.copytree(workspace, setup.folder / name / workspace.name))
    pin_all(setup, copy)
    return hearth(setup, copy, "node", "explain-context", "--prompt", QUESTION)


def complete(peer: LlamaServer, prompt: str) -> float:
    start = time.perf_counter()
    peer.call("/completion", {"prompt": prompt, "n_predict": 1}).read()
    return time.perf_counter() - start


def main() -> None:
    parser = parser_for(__doc__)
    parser.set_defaults(rounds=1)
    given = parser.parse_args()
    with setup_from(given, 4096) as setup, LlamaServer(setup, given.llama_server, flags=BEST_FLAGS) as peer:
        workspace = setup.folder / "workspace"
        workspace.mkdir()
        source = Source(peer)
        texts = [f"{source.take(given.depth // FILES)}\n" for _ in range(FILES)]
        for number, text in enumerate(texts):
            (workspace / f"part{number}.py").write_text(text if number else f"RETRY_LIMIT = 3\n{text}")
        pin_all(setup, workspace)
        report = Report("")
        try:
            for number in range(given.rounds):
                note("hearth reads the prefix")
                before = json.loads(hearth(setup, workspace, "ask", QUESTION, "--max-tokens", "1", "--json"))
                report.heading = heading(setup, before["usage"]["prompt_tokens"])
                (workspace / "part0.py").write_text(f"RETRY_LIMIT = {7 + number}\n{texts[0]}")
                start = time.perf_counter()
                hearth(setup, workspace, "ask", QUESTION, "--max-tokens", "1")
                report.add("first token after an edit", "s", "hearth", time.perf_counter() - start)
                prompt = rebuilt_prompt(setup, workspace, f"copy{number}")
                hearth(setup, workspace, "node", "stop", with_model=False)
                complete(peer, prompt[: prompt.index(f"RETRY_LIMIT = {7 + number}")])
                report.add("first token after an edit", "s", peer.name, complete(peer, prompt))
        finally:
            hearth(setup, workspace, "node", "stop", with_model=False)
    report.finish(given.output)


if __name__ == "__main__":
    main()
