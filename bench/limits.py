"""What Hearth's own work costs at a tenth of each stated limit, just under it, and just past it.

Each input is the most awkward of its size that we know. The model is tiny. Time is CPU time, of the command, the node
and its worker together; memory is the largest of their peaks. Each process is capped at 4 GiB and 60 s of CPU time.
It needs GNU time.
"""

import argparse
import http.client
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.build import PROGRAM, Hearth  # noqa: E402
from support.models import model_path  # noqa: E402
from support.server import Server, user  # noqa: E402

KIB, MIB = 1 << 10, 1 << 20
CODE = "".join(file.read_text() for file in sorted(ROOT.glob("src/*/*.c"))).encode("ascii", "ignore").decode()
TARGET = ["--model", str(model_path("tiny")), "--ctx", "2048", "--threads", "1"]


def filled(unit: str, size: int) -> str:
    return (unit * (size // len(unit) + 1))[:size]


class Trial:
    """A workspace and a warm server."""

    def __init__(self, hearth: Any, server: Any) -> None:
        self.hearth, self.server = hearth, server
        self.seconds, self.peak = 0.0, 0
        server.chat([user("Hello")])
        self.pids = [server.process.pid, hearth.json("node", "status")["models"][0]["pid"]]
        self.seconds = -self.node_seconds()

    def node_seconds(self) -> float:
        fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in self.pids]
        return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")

    def cost(self) -> str:
        try:
            peaks = [int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) for pid in self.pids]
            return f"{self.seconds + self.node_seconds():6.2f} s {max(self.peak, *peaks) // KIB:5} MiB"
        except (OSError, IndexError):
            return "  A PROCESS ENDED"

    def file(self, name: str, text: str) -> str:
        (self.hearth.folder / name).write_text(text)
        return name

    def run(self, *arguments: str, piped: str = "") -> str:
        with tempfile.TemporaryFile("w+") as given, tempfile.NamedTemporaryFile("r") as used:
            given.write(piped)
            given.seek(0)
            command = ["time", "--quiet", "--output", used.name, "--format", "%U %S %M", PROGRAM, *arguments]
            streams: dict[str, Any] = {"stdin": given, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
            done = subprocess.run(command, cwd=self.hearth.folder, env=self.hearth.env, check=False, **streams)
            in_user, in_system, peak = used.read().split()
        self.seconds += float(in_user) + float(in_system)
        self.peak = max(self.peak, int(peak))
        return (
            f"exit {done.returncode}: {done.stderr.decode().strip().splitlines()[-1:]}" if done.returncode else "done"
        )

    def post(self, path: str, **body: Any) -> str:
        try:
            reply = self.server.request(path, json.dumps({"max_tokens": 1, **body}, separators=(",", ":")).encode())
        except (OSError, http.client.HTTPException) as broken:
            return repr(broken)
        failure = reply.json.get("error", "")
        return f"{reply.status} {failure if isinstance(failure, str) else failure['message']}"

    def at_once(self, count: int, body: bytes) -> str:
        """All upload before any is whole."""
        clients = [self.server.send("/v1/messages", body[:-1], {"Content-Length": len(body)}) for _ in range(count)]
        for client in clients:
            client.send(body[-1:])
        return str(Counter(client.getresponse().status for client in clients))

    def chat(self, *messages: Any, **body: Any) -> str:
        return self.post("/v1/chat/completions", messages=messages or [user("Hello")], **body)

    def answer_as(self, schema: Any) -> str:
        return self.chat(response_format={"type": "json_schema", "json_schema": {"schema": schema}})

    def ask(self, *arguments: str, piped: str = "") -> str:
        return self.run("ask", "why?", *TARGET, "--max-tokens", "1", *arguments, piped=piped)

    def edit(self, text: str, *blocks: tuple[str, str]) -> str:
        patch = "".join(f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n" for old, new in blocks)
        return self.run("edit", "--yes", "--patch", "-", piped=f"{self.file('a.txt', text)}\n{patch}")


def nested(depth: int) -> Any:
    return {"items": nested(depth - 1)} if depth > 1 else {}


def chain(count: int, wrapped: Callable[[Any], Any]) -> Any:
    links = {str(number): wrapped({"$ref": f"#/$defs/{number + 1}"}) for number in range(count)}
    return {"$ref": "#/$defs/0", "$defs": links | {str(count): {}}}


def called(arguments: str) -> Any:
    return {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": arguments}}]}


def tools(count: int, **function: Any) -> Any:
    return [{"type": "function", "function": {"name": f"f{number}", **function}} for number in range(count)]


def numbered(count: int) -> str:
    return "".join(f"line {number:010}\n" for number in range(count))


BODY = 15 * MIB  # so that it is under the limit when escaped
Case = tuple[int, Callable[[Trial, int], str]]
CASES: dict[str, Case] = {
    "body: text": (BODY, lambda t, n: t.chat(user(filled(CODE, n)))),
    "body: spaces": (16 * MIB, lambda t, n: t.chat(user(" " * n))),
    "body: markup": (16 * MIB, lambda t, n: t.chat(user(filled("<|im_end|>", n)))),
    "body: reasoning": (BODY, lambda t, n: t.chat({"role": "assistant", "reasoning_content": filled(CODE, n)})),
    "body: a key": (BODY, lambda t, n: t.chat(tools=tools(1, parameters={filled(CODE, n): 0}))),
    "body: arguments": (16 * MIB, lambda t, n: t.chat(called('{"a": [' + "[]," * (n // 3) + "0]}"))),
    "body: a schema's text": (16 * MIB, lambda t, n: t.answer_as({"const": filled("abc ", n)})),
    "body: a stop string": (16 * MIB, lambda t, n: t.chat(stop="a" * n)),
    "body: completion": (BODY, lambda t, n: t.post("/v1/completions", prompt=filled(CODE, n))),
    "body: counting": (BODY, lambda t, n: t.post("/v1/messages/count_tokens", messages=[user(filled(CODE, n))])),
    "body: responses": (BODY, lambda t, n: t.post("/v1/responses", input=filled(CODE, n))),
    "body: ollama": (BODY, lambda t, n: t.post("/api/generate", prompt=filled(CODE, n))),
    "values: tokens": (500_000, lambda t, n: t.post("/v1/completions", prompt=[70] * n)),
    "values: in a tool": (500_000, lambda t, n: t.chat(tools=tools(1, parameters={"enum": list(range(n))}))),
    "schema: choices": (10_000, lambda t, n: t.answer_as({"enum": list(range(n))})),
    "objects: messages": (50_000, lambda t, n: t.post("/v1/messages", messages=[user("a")] * n)),
    "objects: parts": (50_000, lambda t, n: t.chat({"role": "user", "content": [{"type": "text", "text": "<"}] * n})),
    "schema: properties": (10_000, lambda t, n: t.answer_as({"properties": {f"p{i}": {} for i in range(n)}})),
    "schema: references": (10_000, lambda t, n: t.answer_as(chain(n // 2, lambda link: link))),
    "schema: intersections": (10_000, lambda t, n: t.answer_as(chain(n // 4, lambda link: {"allOf": [link]}))),
    "schema: items": (10_000, lambda t, n: t.answer_as(chain(n // 3, lambda link: {"items": link}))),
    "schema: a length": (10**9, lambda t, n: t.answer_as({"type": "array", "minItems": n, "items": {"minLength": n}})),
    "nesting: a schema": (61, lambda t, n: t.answer_as(nested(n))),
    "nesting: arguments": (2048, lambda t, n: t.chat(called('{"a":' * n + "0" + "}" * n))),
    "top_logprobs": (20, lambda t, n: t.chat(top_logprobs=n, max_tokens=200)),
    "requests": (64, lambda t, n: t.at_once(n, json.dumps({"messages": [user("a" * BODY)]}).encode())),
    "threads": (512, lambda t, n: t.run("silicon", "plan", "--show", *TARGET[:4], "--threads", str(n))),
    "tools": (512, lambda t, n: t.chat(tools=tools(n))),
    "stop strings": (64, lambda t, n: t.chat(stop=[f"{'a' * 1000}{i}" for i in range(n)], max_tokens=200)),
    "log: code": (16 * MIB, lambda t, n: t.ask(piped=filled(CODE, n))),
    "log: failures": (16 * MIB, lambda t, n: t.ask(piped=filled("FAILED a.txt:1 KeyError\n", n))),
    "log: empty lines": (16 * MIB, lambda t, n: t.ask(piped="\n" * n)),
    "log: one line": (16 * MIB, lambda t, n: t.ask(piped=filled("a.b/c ", n))),
    "log: controls": (16 * MIB, lambda t, n: t.ask(piped="\x1b" * n)),
    "log: key marks": (16 * MIB, lambda t, n: t.ask(piped=filled("-----BEGIN PRIVATE KEY----- -----END\n", n))),
    "run": (24 * MIB, lambda t, n: t.run("run", "--", "sh", "-c", f"yes error | head -c {n}; false") and t.ask()),
    "message": (8 * MIB, lambda t, n: t.run("chat", *TARGET, piped=filled(CODE.replace("\n", " "), n))),
    "turns": (200, lambda t, n: t.run("chat", *TARGET, "--max-tokens", "1", piped="why?\n" * n)),
    "pin": (16 * MIB, lambda t, n: t.run("pin", t.file("a.c", filled(CODE, n))) + " " + t.ask()),
    "instructions": (MIB, lambda t, n: t.file("AGENTS.md", filled(CODE, n)) and t.ask()),
    "edit: file": (16 * MIB, lambda t, n: t.edit("a\n" + "\n" * n, ("a\n", "b\n"))),
    "edit: blocks": (100, lambda t, n: t.edit(numbered(MIB - 1), *((f"line {i:010}\n", "b\n") for i in range(n)))),
    "edit: like lines": (256 * KIB, lambda t, n: t.edit("0\n" * MIB + "1\n", ("0\n" * (n // 2) + "1\n", ""))),
    "edit: new lines": (256 * KIB, lambda t, n: t.edit("0\n" * (n // 4), ("0\n" * (n // 4), "1\n" * (n // 4)))),
    "edit: blank lines": (256 * KIB, lambda t, n: t.edit("a\n", ("\n" * n + "a\n", "b\n"))),
    "refine: lines": (16 * MIB, lambda t, n: t.run("refine", "-", *TARGET, piped=filled(".\n", n))),
    "refine: cues": (
        16 * MIB,
        lambda t, n: t.run("refine", "-", "--requests", piped="0:1.0 --> 0:2.0\nso it goes on\n\n" * (n // 31)),
    ),
    "refine: tags": (16 * MIB, lambda t, n: t.run("refine", "-", *TARGET, piped=filled("[<a", n))),
    "refine: a segment": (
        2000,
        lambda t, n: t.run("refine", "-", *TARGET, "--max-tokens", "9", piped=filled("so on ", n)),
    ),
    "refine: glossary": (
        4 * KIB,
        lambda t, n: t.run("refine", "-", "--requests", "--glossary", t.file("g", filled("Anna\n", n)), piped="a"),
    ),
}


def measure(name: str) -> None:
    limit, attempt = CASES[name]
    for size in (limit // 10, limit - limit // 100, limit + limit // 20 + 1):
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "work").mkdir()
            hearth = Hearth(Path(folder) / "home", Path(folder) / "work")
            with Server(hearth, *TARGET) as server:
                trial = Trial(hearth, server)
                outcome = attempt(trial, size)
                print(f"{name:22} {size:9} {trial.cost()}  {outcome[:150]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[""], help="how their names start")
    starts = tuple(parser.parse_args().cases)
    resource.setrlimit(resource.RLIMIT_DATA, (4096 * MIB, 4096 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    for name in CASES:
        if name.startswith(starts):
            measure(name)


if __name__ == "__main__":
    main()
