"""What enforcing a schema costs: decode speed with it and without, in alternating runs of one process.

    python bench/constraints.py [--model NAME_OR_PATH]... [--rounds N] [--threads N]

Speculation is off, since it would favour the regular text that a schema brings. A real model mostly picks tokens
that the schema allows. A random one hardly ever does, so it pays for a whole mask at each step: the worst case.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
TARGET = 0.95
TOKENS = 32
CITY = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 24}, "population": {"type": "integer", "maximum": 10**8}},
    "required": ["city", "population"],
    "additionalProperties": False,
}
SCHEMA = {
    "type": "object",
    "properties": {"cities": {"type": "array", "items": CITY, "minItems": 9}},
    "required": ["cities"],
}
TOOLS = [{"type": "function", "function": {"name": "record", "parameters": SCHEMA}}]
FREE = {"tool_choice": "none", "ignore_end": True}
CASES: dict[str, dict[str, Any]] = {
    "optional call": {"tool_choice": "auto", "ignore_end": True},
    "required call": {"tool_choice": "required"},
    "answer schema": {
        "tool_choice": "none",
        "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}},
    },
}


def model_path(name: str) -> str:
    if Path(name).exists():
        return name
    return subprocess.check_output([sys.executable, ROOT / "tests/support/models.py", name], text=True).strip()


def decode_speed(driver: subprocess.Popen[str], case: dict[str, Any]) -> float:
    messages = [{"role": "user", "content": "Record nine large cities and their populations, as JSON."}]
    request = {"messages": messages, "tools": TOOLS, "max_tokens": TOKENS, "no_speculation": True, **case}
    assert driver.stdin and driver.stdout
    print(json.dumps({"op": "reply", "request": request}), file=driver.stdin, flush=True)
    usage = json.loads(driver.stdout.readline())["usage"]
    if usage["completion_tokens"] != TOKENS:
        raise SystemExit(f"the model ended after {usage['completion_tokens']} tokens, so the runs do not compare")
    return float(1000 * TOKENS / usage["decode_ms"])


def measure(model: str, rounds: int, threads: int) -> None:
    command = [str(ROOT / "build/tests/chat_driver"), model_path(model), "1024", str(threads)]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            command, env={**os.environ, "HEARTH_HOME": home}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as driver,
    ):
        decode_speed(driver, FREE)
        for name, case in CASES.items():
            pairs = [(decode_speed(driver, FREE), decode_speed(driver, case)) for _ in range(rounds)]
            ratios = [constrained / free for free, constrained in pairs]
            print(
                f"{model}, {name}: {statistics.median(ratios):.3f}x of {statistics.median(p[0] for p in pairs):.1f}"
                f" tokens/s (from {min(ratios):.3f} to {max(ratios):.3f}; target {TARGET}x)",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures what constraints cost in decode speed.")
    parser.add_argument("--model", action="append", help="a file, or a name from tests/support/models.py")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--threads", type=int, default=0, help="default: every core")
    given = parser.parse_args()
    for model in given.model or ["q8_0", "qwen2.5-0.5b:q4_0"]:
        measure(model, given.rounds, given.threads)


if __name__ == "__main__":
    main()
