"""Rewriting a 150-line file with a small change, and free prose, after a long prefix. Give it a real model.

Both are greedy. Servers may still word an answer differently, so the measure is tokens a second. A small model may
loop or write something else, so a file counts only if every server's answer ends and has most of its lines.
"""

from contextlib import ExitStack

from harness.options import heading, parser_for, setup_from
from harness.peers import add_peer_options, peers_from
from harness.prompts import Source, rewrite_request, system, user
from harness.report import Report, note
from harness.servers import Hearth, LlamaServer, Message, Server

ROOM = 3584
TOPICS = ("a lighthouse keeper", "why code review matters", "the history of tea", "learning to swim")


def time_rewrite(report: Report, servers: list[Server], prefix: Message, number: int, max_tokens: int) -> None:
    request, lines = rewrite_request(150, number)
    speeds = {}
    for server in servers:
        answer = server.ask([prefix, user(request)], max_tokens)
        server.settle()
        kept = len(set(lines) & set(answer.text.splitlines())) / len(set(lines))
        note(f"{server.name} wrote {answer.completion_tokens} tokens, with {kept:.0%} of the file's lines")
        if kept <= 0.5 or answer.completion_tokens == max_tokens:
            note("that is no rewrite, so this file is left out")
            return
        speeds[server.name] = answer.decode_speed
    for name, speed in speeds.items():
        report.add("rewriting a file", "tokens/s", name, speed)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--max-tokens", type=int, default=1600, help="of the rewritten file")
    parser.set_defaults(model="q8_0", depth=8192 - ROOM, rounds=4)
    add_peer_options(parser, ["tuned", "drafting"])
    given = parser.parse_args()
    with setup_from(given, ROOM) as setup, ExitStack() as running:
        report = Report(heading(setup, given.depth))
        with LlamaServer(setup, given.llama_server) as tokenizer:
            prefix = system(Source(tokenizer).take(given.depth))
        servers = [running.enter_context(server) for server in (Hearth(setup), *peers_from(given, setup))]
        for number in range(given.rounds):
            time_rewrite(report, servers, prefix, number, given.max_tokens)
            story = f"Write three paragraphs about {TOPICS[number % len(TOPICS)]}."
            for server in servers:
                report.add("free prose", "tokens/s", server.name, server.ask([prefix, user(story)], 128).decode_speed)
                server.settle()
    report.finish(given.output)


if __name__ == "__main__":
    main()
