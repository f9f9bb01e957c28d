"""Hearth and its peers behind one interface: start, ask over HTTP, stop."""

import contextlib
import http.client
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / os.environ.get("HEARTH_BUILD", "build") / "bin/hearth"
Message = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    """What every server is given alike."""

    models: Sequence[Path]
    threads: int
    context: int
    folder: Path
    device: str = "cpu"


@dataclass(frozen=True)
class Answer:
    """Times are the client's, in seconds."""

    text: str
    first_token: float
    total: float
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int

    @property
    def prefill_speed(self) -> float:
        return (self.prompt_tokens - self.cached_tokens) / self.first_token

    @property
    def decode_speed(self) -> float:
        return (self.completion_tokens - 1) / (self.total - self.first_token)


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def family_of(pid: int) -> list[int]:
    children = [child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
    return [pid, *(member for child in children for member in family_of(int(child)))]


class Server:
    name = ""
    ready_path = "/health"

    def __init__(self, setup: Setup, name: str = "") -> None:
        self.setup = setup
        self.name = name or self.name
        self.folder = setup.folder / self.name.replace(" ", "-")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.model = setup.models[0]
        self.port = free_port()
        self.peak_bytes = 0

    def command(self) -> list[str]:
        raise NotImplementedError

    def environment(self) -> dict[str, str]:
        return {}

    def start(self) -> None:
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self.command(), env=os.environ | self.environment(), stdout=log, stderr=log)
        while self.process.poll() is None:
            with contextlib.suppress(OSError, RuntimeError):
                self.call(self.ready_path).read()
                return
            time.sleep(0.005)
        raise RuntimeError(f"{self.name} ended:\n{(self.folder / 'log').read_text(errors='replace')[-2000:]}")

    def prepare(self) -> None:
        """Whatever a user does once, before the day begins."""

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        self.prepare()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def use(self, model: Path) -> None:
        """Later requests go to this model."""
        raise NotImplementedError

    def call(self, path: str, body: dict[str, Any] | None = None) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        headers = {"Content-Type": "application/json", "Connection": "close"}
        connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"{self.name} answered {response.status} to {path}: {response.read()[:500]!r}")
        return response

    def ask(self, messages: Sequence[Message], max_tokens: int, temperature: float = 0, seed: int = 1) -> Answer:
        body = {"model": self.model.stem, "messages": messages, "max_tokens": max_tokens, "stream": True}
        # llama-server's defaults, spelled out so that every server samples alike.
        body |= {"temperature": temperature, "top_k": 40, "top_p": 0.95, "min_p": 0.05, "seed": seed}
        body |= {"stream_options": {"include_usage": True}}
        start = time.perf_counter()
        first, text = 0.0, ""
        usage: dict[str, Any] = {}
        for line in self.call("/v1/chat/completions", body):
            event = json.loads(line[6:]) if line.startswith(b"data: {") else {}
            if "error" in event:
                raise RuntimeError(f"{self.name}: {event['error']}")
            usage = event.get("usage") or usage
            for choice in event.get("choices", []):
                text += choice["delta"].get("content") or ""
                if not first and (text or choice.get("finish_reason")):
                    first = time.perf_counter() - start
        total = time.perf_counter() - start
        self.peak_bytes = max(self.peak_bytes, self.memory())
        cached = usage.get("prompt_tokens_details", {}).get("cached_tokens", 0)
        return Answer(text, first, total, usage["prompt_tokens"], cached, usage["completion_tokens"])

    def read_family(self, name: str) -> list[str]:
        with contextlib.suppress(OSError):
            return [Path(f"/proc/{pid}/{name}").read_text() for pid in family_of(self.process.pid)]
        return []

    def memory(self) -> int:
        """The peak resident bytes of all its processes."""
        lines = (line.split() for status in self.read_family("status") for line in status.splitlines())
        return 1024 * sum(int(words[1]) for words in lines if words[0] == "VmHWM:")

    def settle(self) -> None:
        """Waits until it has stopped working in the background, so that it slows no other server's turn."""
        before = -100
        while True:
            fields = (stat.rsplit(")", 1)[1].split() for stat in self.read_family("stat"))
            ticks = sum(int(field[11]) + int(field[12]) for field in fields)
            if ticks - before <= 1:
                return
            before = ticks
            time.sleep(0.2)


class Hearth(Server):
    """The models are installed by link, and the memory limit has room for one of them, as the peers do."""

    name = "hearth"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        for model in setup.models:
            artifact = self.folder / "data/models" / model.stem.lower() / "gguf-linked"
            (artifact / "files").mkdir(parents=True)
            (artifact / "files" / model.name).symlink_to(model)
            files = [{"name": model.name, "bytes": model.stat().st_size}]
            record = {"version": 1, "format": "gguf", "weights": "linked", "entry": model.name, "files": files}
            (artifact / "record.json").write_text(json.dumps(record))

    def command(self) -> list[str]:
        setup = self.setup
        shared = ["--threads", str(setup.threads), "--ctx", str(setup.context), "--device", setup.device]
        return [str(PROGRAM), "serve", "--port", str(self.port), *shared]

    def environment(self) -> dict[str, str]:
        return {"HEARTH_HOME": str(self.folder)}

    def status(self) -> Any:
        return json.loads(
            subprocess.check_output([PROGRAM, "node", "status", "--json"], env=os.environ | self.environment())
        )

    def use(self, model: Path) -> None:
        settings = self.folder / "config/settings.json"
        if not settings.exists():
            settings.parent.mkdir(exist_ok=True)
            one_model = self.status()["models"][0]["plan"]["memory_bytes"]
            settings.write_text(json.dumps({"memory_limit_mb": int(1.4 * one_model) >> 20}))
        self.model = model


class LlamaServer(Server):
    """With its defaults, but for the threads, the context and `flags`."""

    name = "llama-server"

    def __init__(self, setup: Setup, program: str, name: str = "", flags: Sequence[str] = ()) -> None:
        super().__init__(setup, name)
        self.program, self.flags = find_program(program), flags

    def command(self) -> list[str]:
        setup = self.setup
        shared = ["--threads", str(setup.threads), "--ctx-size", str(setup.context), "--port", str(self.port)]
        device = ["--device", "none"] if setup.device == "cpu" else ["--n-gpu-layers", "999"]
        return [
            self.program,
            "--model",
            str(self.model),
            "--slot-save-path",
            str(self.folder),
            *shared,
            *device,
            *self.flags,
        ]

    def use(self, model: Path) -> None:
        if model != self.model:
            self.stop()
            self.model = model
            self.start()

    def first_tokens(self, text: str, count: int) -> str:
        tokens = json.load(self.call("/tokenize", {"content": text}))["tokens"]
        return str(json.load(self.call("/detokenize", {"tokens": tokens[:count]}))["content"])

    def move_slot(self, action: str) -> None:
        """Saves or restores by hand. It needs the flags `--parallel 1`."""
        self.call(f"/slots/0?action={action}", {"filename": "slot"}).read()


def find_program(name: str) -> str:
    found = shutil.which(name)
    if not found:
        raise SystemExit(f"{name} was not found: put it on the PATH or name it with an option (see --help)")
    return os.path.abspath(found)
