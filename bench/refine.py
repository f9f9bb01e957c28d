"""Segments a second of `hearth refine`, and of llama-server given the same prompts one after another.

Give it a real model. Each server has loaded the model and cached the instruction before it is timed, and each round
takes other segments of the suite. Hearth's time is that of the whole command, guard included.
"""

import json
import os
import subprocess
import time
from contextlib import ExitStack
from typing import Any

from harness.options import parser_for, setup_from
from harness.peers import add_peer_options, peers_from
from harness.report import Report, note
from harness.servers import PROGRAM, ROOT, Hearth, Server

SUITE = ROOT / "share/hearth/refine"
CONTEXT = 2048


def refine(hearth: Hearth, segments: list[str], option: str) -> str:
    setup = hearth.setup
    command = [str(PROGRAM), "refine", "-", option, "--glossary", str(SUITE / "suite.glossary.txt")]
    command += ["--model", str(hearth.model), "--threads", str(setup.threads), "--ctx", str(setup.context)]
    command += ["--device", setup.device]
    environment = os.environ | hearth.environment()
    return subprocess.run(
        command, input="\n".join(segments), env=environment, text=True, capture_output=True, check=True
    ).stdout


def body_for(request: dict[str, Any]) -> dict[str, Any]:
    """llama-server goes on with a last assistant message, as Hearth does with `continue`."""
    instruction, answer = request["messages"]
    begun = {"role": "assistant", "content": "".join(part["text"] for part in answer["content"])}
    messages = [{"role": "user", "content": instruction["content"]}, begun]
    return {"messages": messages, "stop": [request["stop"]], "max_tokens": request["max_tokens"], "temperature": 0}


def timed(server: Server, hearth: Hearth, segments: list[str]) -> float:
    bodies = [body_for(json.loads(line)) for line in refine(hearth, segments, "--requests").splitlines()]
    start = time.perf_counter()
    if server is hearth:
        usages = [json.loads(refine(hearth, segments, "--json"))["usage"]]
        read = usages[0]["cached_tokens"] + usages[0]["evaluated_tokens"]
    else:
        usages = [json.load(server.call("/v1/chat/completions", body))["usage"] for body in bodies]
        read = sum(usage["prompt_tokens"] for usage in usages)
    seconds = time.perf_counter() - start
    note(f"{server.name} was given {read} tokens and wrote {sum(usage['completion_tokens'] for usage in usages)}")
    server.settle()
    return seconds


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--segments", type=int, default=60, help="in each round")
    parser.set_defaults(model="q8_0", depth=0)
    add_peer_options(parser, ["default", "tuned", "drafting"])
    given = parser.parse_args()
    suite = (SUITE / "suite.txt").read_text().splitlines()
    with setup_from(given, CONTEXT) as setup, ExitStack() as running:
        report = Report(
            f"{setup.models[0].name}, {setup.device}, {setup.threads} threads, {given.segments} segments a round"
        )
        hearth = running.enter_context(Hearth(setup))
        servers = [hearth, *(running.enter_context(peer) for peer in peers_from(given, setup))]
        for server in servers:
            timed(server, hearth, ["this line warms the server up"])
        for number in range(given.rounds):
            segments = suite[number :: given.rounds][: given.segments]
            for server in servers:
                report.add("refining", "segments/s", server.name, len(segments) / timed(server, hearth, segments))
    report.finish(given.output)


if __name__ == "__main__":
    main()
