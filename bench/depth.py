"""Prefill and decode against other servers, on an empty context and after a long prefix."""

from collections.abc import Sequence
from contextlib import ExitStack

from harness.options import heading, parser_for, setup_from
from harness.peers import add_peer_options, peers_from
from harness.prompts import Source, system, user
from harness.report import Report, note
from harness.servers import Hearth, LlamaServer, Server

NEW_TOKENS, DECODED_TOKENS = 512, 64


def measure(report: Report, servers: Sequence[Server], place: str, prefix: str, new: str, seed: int) -> None:
    for server in servers:
        # Sampled, because a random-weight model's greedy output repeats itself, which drafts would exploit.
        answer = server.ask([system(prefix), user(new)], DECODED_TOKENS, temperature=1, seed=seed)
        report.add(f"prefill, {place}", "tokens/s", server.name, answer.prefill_speed)
        report.add(f"decode, {place}", "tokens/s", server.name, answer.decode_speed)
        server.settle()


def main() -> None:
    parser = parser_for(__doc__)
    add_peer_options(parser, ["tuned"])
    given = parser.parse_args()
    report = Report("")
    with setup_from(given, room=1024) as setup, ExitStack() as running:
        with LlamaServer(setup, given.llama_server) as tokenizer:
            source = Source(tokenizer)
            prefix = source.take(given.depth)
            new_texts = [source.take(NEW_TOKENS) for _ in range(2 * given.rounds)]
        servers = [running.enter_context(server) for server in (Hearth(setup), *peers_from(given, setup))]
        for server in servers:
            server.ask([user("Hello")], 2)
        for seed in range(given.rounds):
            measure(report, servers, "empty context", "", new_texts.pop(), seed)
        for server in servers:
            note(f"{server.name} reads the prefix")
            answer = server.ask([system(prefix), user("Hello")], 1)
            report.add("first token, cold prefix", "s", server.name, answer.first_token)
            report.heading = heading(setup, answer.prompt_tokens)
            server.settle()
        for seed in range(given.rounds):
            measure(report, servers, "after the prefix", prefix, new_texts.pop(), seed)
        for server in servers:
            report.add("peak memory", "MiB", server.name, server.peak_bytes / 2**20)
    report.finish(given.output)


if __name__ == "__main__":
    main()
