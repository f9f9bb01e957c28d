"""What everything around the engine adds to the first token of a warm 32k-token chat request.

A client sends a long conversation whose last message is new each time, and times the first streamed text. The
overhead is that time less the engine's prefill of the new tokens: HTTP, JSON, the node, the chat template, tokenising
and sampling. The part outside the model's worker is also given. The model is tiny, since its time is subtracted.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.build import Hearth  # noqa: E402
from support.scripted import scripted_model  # noqa: E402
from support.server import Server  # noqa: E402

TOKENS, ROUNDS, TURNS = 32768, 40, 60
Message = dict[str, str]


def conversation(server: Any) -> list[Message]:
    """Turns of this project's source, about TOKENS long."""
    text = "".join(file.read_text() for file in sorted(ROOT.glob("src/*/*.c")))

    def turns(size: int) -> list[Message]:
        return [{"role": ("user", "assistant")[i % 2], "content": text[i * size :][:size]} for i in range(TURNS)]

    size = 1500
    for _ in range(3):
        counted = server.succeed("/v1/messages/count_tokens", {"messages": turns(size)}).json["input_tokens"]
        size = size * TOKENS // counted
    return turns(size)


def first_token(server: Any, messages: list[Message]) -> dict[str, float]:
    request = {"messages": messages, "max_tokens": 1, "stream": True, "stream_options": {"include_usage": True}}
    body = json.dumps(request).encode()
    started = time.perf_counter()
    response = server.send("/v1/chat/completions", body).getresponse()
    next(line for line in response if b'"content":"' in line and b'"role"' not in line)
    first_ms = (time.perf_counter() - started) * 1000
    last = [json.loads(line[6:]) for line in response if b'"usage"' in line][-1]
    return {
        "prompt_tokens": last["usage"]["prompt_tokens"],
        "evaluated_tokens": last["usage"]["prompt_tokens_details"]["evaluated_tokens"],
        "first_token_ms": first_ms,
        "overhead_ms": first_ms - last["timings"]["prefill_ms"],
        "outside_worker_ms": first_ms - last["timings"]["ttft_ms"],
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        user = Hearth(Path(folder) / "home", Path(folder))
        with Server(user, "--model", scripted_model(), "--ctx", TOKENS + 2048) as server:
            history, rounds = conversation(server), []
            for number in range(ROUNDS + 1):
                rounds.append(first_token(server, [*history, {"role": "user", "content": f"Question {number}?"}]))
                time.sleep(0.1)  # as between a user's turns, the last one's state is stored
    print(json.dumps({key: round(statistics.median(each[key] for each in rounds[1:]), 2) for key in rounds[0]}))


if __name__ == "__main__":
    main()
