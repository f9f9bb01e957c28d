"""A small git repository to ask about, and a terminal to type into."""

import os
import pty
import subprocess

from support.models import model_path

FILES = {
    "AGENTS.md": "Prices are whole cents. Never use floating point for money.\n" * 4,
    "shop/cart.py": "def cart_total(items):\n    return sum(item.price * item.count for item in items)\n",
    "shop/tax.py": "TAX_PERCENT = 19\n\n\ndef add_tax(cents):\n    return cents + cents * TAX_PERCENT // 100\n",
    "shop/login.py": "def check_password(user, password):\n    return user.digest == digest_of(password)\n",
}


def make_repository(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *command], cwd=folder, check=True)


def on_tiny(tokens=6, model=None):
    return ["--model", model or model_path("tiny"), "--threads", 1, "--ctx", 2048, "--max-tokens", tokens]


def read_until(stream, wanted):
    """Reads a file descriptor until it has given `wanted`, and returns all that it gave."""
    seen = b""
    while wanted.encode() not in seen:
        more = os.read(stream, 1)
        assert more, seen
        seen += more
    return seen.decode(errors="replace")


class Terminal:
    def __init__(self, user, *arguments):
        self.screen, inside = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), inside)
        self.process = user.start(*arguments, env={"TERM": "xterm", "NO_COLOR": ""}, **streams)
        os.close(inside)

    def until(self, wanted):
        return read_until(self.screen, wanted)

    def type(self, text):
        os.write(self.screen, text.encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)
