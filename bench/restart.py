"""The wait for the first token after a restart, and after swapping models A, B, A, from before the model loads.

llama-server runs with its defaults, and again with its slot saved and restored by hand. It swaps models by
restarting, so with its defaults the long wait is measured once for both.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from harness.options import heading, parser_for, setup_from
from harness.prompts import Source, system, user
from harness.report import Report, note
from harness.servers import Hearth, LlamaServer, Message, Server

SUFFIXES = {"a question": 16, "512 more tokens": 512}
EVENTS = ("restart", "swap")
BY_HAND = "llama-server, slot restored"


def restart(server: Server) -> Callable[[], None]:
    server.stop()
    return server.start


def swap(server: Server, other: Path) -> Callable[[], None]:
    first = server.model
    server.use(other)
    server.ask([user("Hello")], 1)
    server.settle()
    return partial(server.use, first)


def come_back(server: Server, resume: Callable[[], None], messages: Sequence[Message], load_aside: bool) -> float:
    start = time.perf_counter()
    resume()
    if load_aside:
        server.ask([user("Hello")], 1)
        server.settle()
        start = time.perf_counter()
    if isinstance(server, LlamaServer) and server.name == BY_HAND:
        server.move_slot("restore")
    waited = time.perf_counter() - start
    answer = server.ask(messages, 1)
    server.settle()
    return waited + answer.first_token


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--other-model", default="qwen2.5-0.5b:q8_0", help="model B, about as large as A")
    parser.add_argument("--load-aside", action="store_true", help="start the clock once the model has loaded")
    parser.add_argument("--events", nargs="+", choices=EVENTS, default=EVENTS)
    given = parser.parse_args()
    with setup_from(given, 1024, given.other_model) as setup:
        report = Report("")
        by_hand = LlamaServer(setup, given.llama_server, BY_HAND, ["--parallel", "1"])
        with LlamaServer(setup, given.llama_server) as default:
            source = Source(default)
            prefix = system(source.take(given.depth))
            # A GPU's driver compiles its kernels on first use, and keeps them.
            default.ask([user(source.take(1024 if given.device == "gpu" else 16))], 2)
            for suffix, tokens in SUFFIXES.items():
                note(f"{default.name} reads the prefix")
                messages = [prefix, user(source.take(tokens))]
                wait = come_back(default, restart(default), messages, given.load_aside)
                for event in given.events:
                    report.add(f"{event}, {suffix}", "s", default.name, wait)
        with Hearth(setup) as hearth, by_hand:
            source.tokenizer = by_hand
            for server in (hearth, by_hand):
                note(f"{server.name} reads the prefix")
                report.heading = heading(setup, server.ask([prefix, user("Hello")], 1).prompt_tokens)
                server.settle()
            by_hand.move_slot("save")
            for _ in range(given.rounds):
                for event in given.events:
                    for suffix, tokens in SUFFIXES.items():
                        messages = [prefix, user(source.take(tokens))]
                        for server in (hearth, by_hand):
                            resume = restart(server) if event == "restart" else swap(server, setup.models[1])
                            wait = come_back(server, resume, messages, given.load_aside)
                            report.add(f"{event}, {suffix}", "s", server.name, wait)
    report.finish(given.output)


if __name__ == "__main__":
    main()
