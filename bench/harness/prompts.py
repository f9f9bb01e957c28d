"""Prompts of real source code that nothing was tuned on: Python's standard library."""

import sysconfig
from collections.abc import Iterator
from pathlib import Path

from harness.servers import LlamaServer, Message

MOST_CHARACTERS_PER_TOKEN = 8


class Source:
    """Gives each stretch of code once, so that no prompt is cached by accident."""

    def __init__(self, tokenizer: LlamaServer) -> None:
        self.tokenizer = tokenizer
        self.lines = self.all_lines()

    @staticmethod
    def all_lines() -> Iterator[str]:
        for path in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")):
            yield f"# File: {path.name}\n"
            yield from path.read_text().splitlines(keepends=True)

    def take(self, tokens: int) -> str:
        text = ""
        while len(text) < tokens * MOST_CHARACTERS_PER_TOKEN:
            text += next(self.lines)
        return self.tokenizer.first_tokens(text, tokens)


def system(text: str) -> Message:
    return {"role": "system", "content": text}


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def assistant(text: str) -> Message:
    return {"role": "assistant", "content": text}


def rewrite_request(line_count: int, number: int = 0) -> tuple[str, list[str]]:
    """A request to give a file back with one small change, and that file's lines."""
    name = ("sched.py", "queue.py", "shelve.py", "stat.py")[number % 4]
    lines = (Path(sysconfig.get_path("stdlib")) / name).read_text().splitlines()
    start = next(index for index, line in enumerate(lines) if line.startswith(("import ", "from ", "ST_")))
    lines = lines[start : start + line_count]
    code = "\n".join(lines)
    wish = "Write the whole file again, unchanged except for a new first line `import logging`."
    return f"Here is {name}:\n```python\n{code}\n```\n{wish}", lines
