"""Talks to a user's node over its socket, as docs/node.md describes."""

import json
import os
import random
import socket
import time
from pathlib import Path

from support.models import model_path

WORDS = [
    "the",
    "a",
    "state",
    "node",
    "cache",
    "token",
    "prefix",
    "model",
    "file",
    "edit",
    "store",
    "grid",
    "chunk",
    "warm",
    "cold",
    "answer",
    "of",
    "to",
    "and",
    "in",
]


def wait_until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def prose(seed, words):
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def chat(*texts, system=None, model="tiny", **keys):
    """A reply request whose texts alternate between the user and the assistant."""
    messages = [{"role": "system", "content": system}] if system else []
    messages += [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]
    target = {"model": str(model if isinstance(model, Path) else model_path(model)), "threads": 1, "ctx": 2048}
    return {"op": "reply", "target": target, "messages": messages, "max_tokens": 4, "logprobs": True, **keys}


def answer_of(result):
    """The log-probabilities differ if one bit of the state does."""
    return result["text"], result["logprobs"]


class NodeError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.error = error
        self.code = error["code"]


class Connection:
    def __init__(self, home):
        self.socket = socket.socket(socket.AF_UNIX)
        folder = os.open(home / "state" / "node", os.O_PATH)
        try:
            self.socket.connect(f"/proc/self/fd/{folder}/socket")
        except OSError:
            self.socket.close()
            raise
        finally:
            os.close(folder)
        self.lines = self.socket.makefile("rb")

    def send(self, request, **header):
        header = {"protocol": 1, **{key: request[key] for key in ("op", "target") if key in request}, **header}
        self.socket.sendall(f"call {json.dumps(header)}\nrun {json.dumps(request)}\n".encode())
        return self

    def next(self):
        kind, _, body = self.lines.readline().partition(b" ")
        if not body.endswith(b"\n"):
            raise ConnectionError("the node closed the connection")
        return kind.decode(), json.loads(body)

    def wait_for(self, event_type):
        while (event := self.next()[1])["type"] != event_type:
            pass
        return event

    def result(self):
        with self:
            while (message := self.next())[0] in ("event", "waiting"):
                pass
        if message[0] == "error":
            raise NodeError(message[1])
        assert message[0] == "result", message
        return message[1]

    def close(self):
        self.lines.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Node:
    """Starts the user's node when a request needs one."""

    def __init__(self, user):
        self.user = user
        self.processes = []

    def connect(self):
        def attempt():
            try:
                return Connection(self.user.home)
            except (FileNotFoundError, ConnectionRefusedError):
                if not self.processes or self.processes[-1].poll() is not None:
                    with self.log_path.open("a") as log:
                        self.processes.append(self.user.start("node", "daemon", stdout=log, stderr=log))
                return None

        return wait_until(attempt)

    @property
    def log_path(self):
        return self.user.home.parent / "node.log"

    def send(self, request, **header):
        return self.connect().send(request, **header)

    def call(self, request):
        return self.send(request).result()

    def cold(self, request):
        result = self.call({**request, "no_cache": True})
        assert result["usage"]["cached_tokens"] == 0
        return answer_of(result)

    def status(self):
        return self.call({"op": "status"})

    def settle(self):
        """Waits until no idle work is left."""

        def settled():
            status = self.status()
            models_rest = all(model["state"] == "idle" and not model["replay_pending"] for model in status["models"])
            return models_rest and not any(each["pending"] for each in status["workspaces"]) and status

        return wait_until(settled)

    def configure(self, **settings):
        folder = self.user.home / "config"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "new").write_text(json.dumps(settings))
        (folder / "new").rename(folder / "settings.json")

    def stop(self):
        self.user.run("node", "stop")
        while self.processes:
            self.processes.pop().wait()
        for log in (self.log_path, self.user.home / "state" / "node" / "log"):
            text = log.read_text(errors="replace") if log.exists() else ""
            assert "Sanitizer" not in text and "runtime error" not in text, text
