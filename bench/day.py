"""A coding day, replayed over HTTP. The measure is the total wait.

Every server gets the same requests in turn, with the same earlier replies in their history, and time to finish its
background work between them, as while a user reads. With random weights every answer is sampled to its full length.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness.chart import draw_waits
from harness.options import heading, parser_for, setup_from
from harness.peers import PEERS, add_peer_options, peers_from
from harness.prompts import Source, assistant, rewrite_request, system, user
from harness.report import Report, note
from harness.servers import ROOT, Hearth, LlamaServer, Message, Server

FILES, ROOM = 8, 3072


@dataclass(frozen=True)
class Step:
    kind: str
    messages: list[Message]
    max_tokens: int = 64
    model: int = 0
    restart: bool = False


def day(source: Source, depth: int) -> Iterator[Step]:
    files = [source.take(depth // FILES) for _ in range(FILES)]
    history: list[Message] = []

    def turn(kind: str, text: str, shown: list[str], max_tokens: int = 64, restart: bool = False) -> Step:
        history.append(user(text))
        step = Step(kind, [system("\n".join(shown)), *history], max_tokens, restart=restart)
        history.append(assistant(source.take(64)))
        return step

    yield turn("cold start", "What do these files do?", files)
    for question in ("Which function has the most branches?", "What would you test first?", "Why that one?"):
        yield turn("follow-ups", question, files)
    for _ in range(2):
        yield turn("tool turns", f"The tool printed:\n{source.take(256)}", files, 32)
        yield Step("side requests", [user(f"Give this a short title:\n{source.take(48)}")], 8)
    yield turn("follow-ups", "Does that change your answer?", files)
    for edited in (FILES - 1, FILES - 3):
        history.clear()
        files[edited] = files[edited].replace("\n", "\n# Reviewed.\n", 1)
        yield turn("file edits", "Is my edit right?", files)
    history.clear()
    yield turn("rewrite", rewrite_request(40)[0], files, 400)
    branch = [*files[: FILES // 2], source.take(depth // FILES), *files[FILES // 2 + 1 :]]
    for shown in (branch, files):
        history.clear()
        yield turn("branch switch", "What is different here?", shown)
    yield Step("model swap", [user("Write a commit message for a new comment.")], 32, model=1)
    yield turn("model swap", "And what is left to do?", files)
    yield turn("restart", "Where were we?", files, restart=True)


def wait_for(server: Server, step: Step, models: list[Path], temperature: float) -> float:
    if step.restart:
        server.stop()
    start = time.perf_counter()
    if step.restart:
        server.start()
    if server.model != models[step.model]:
        server.use(models[step.model])
    server.ask(step.messages, step.max_tokens, temperature)
    waited = time.perf_counter() - start
    server.settle()
    return waited


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--other-model", default="qwen2.5-0.5b:q8_0", help="the model that is swapped in")
    parser.add_argument("--temperature", type=float, default=1)
    parser.add_argument("--chart", type=Path, default=ROOT / "build/day.svg", help="where the chart goes")
    parser.set_defaults(rounds=1)
    add_peer_options(parser, PEERS)
    given = parser.parse_args()
    report = Report("")
    for _ in range(given.rounds):
        with setup_from(given, ROOM, given.other_model) as setup, ExitStack() as running:
            report.heading = heading(setup, given.depth)
            with LlamaServer(setup, given.llama_server) as tokenizer:
                steps = list(day(Source(tokenizer), given.depth))
            servers = [running.enter_context(server) for server in (Hearth(setup), *peers_from(given, setup))]
            waits = {server.name: Counter[str]() for server in servers}
            for step in steps:
                note(step.kind)
                for server in servers:
                    waited = wait_for(server, step, list(setup.models), given.temperature)
                    waits[server.name].update({step.kind: round(1000 * waited)})
            for server in servers:
                for kind, waited in [*waits[server.name].items(), ("the whole day", waits[server.name].total())]:
                    report.add(kind, "s", server.name, waited / 1000)
                report.add("peak memory", "MiB", server.name, server.peak_bytes / 2**20)
    report.finish(given.output)
    draw_waits(report, "Time spent waiting in a coding day", list(waits[Hearth.name]), given.chart)


if __name__ == "__main__":
    main()
