"""All of the node's and the worker's threads at once. `make test SANITIZE=threads` also looks for races in this."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.cli import make_repository
from support.models import model_path
from support.node import prose
from support.server import Server, user

ROUTES = ["/v1/chat/completions", "/v1/messages", "/api/chat"]


@pytest.mark.long
@pytest.mark.parametrize(("model", "rounds"), [("tiny", 40), ("q8_0", 8)])
def test_clients_commands_and_cancels_side_by_side(hearth, model, rounds):
    make_repository(hearth.folder)
    target = ["--model", model_path(model), "--ctx", 1024]
    chats = [[{"role": "system", "content": prose(seed % 2, 280)}, user(prose(seed, 9))] for seed in range(4)]

    def answer(messages, **fields):
        return server.chat(messages, logprobs=True, **fields)["choices"]

    def client(seed):
        chance = random.Random(seed)
        for _ in range(rounds):
            chosen = chance.randrange(len(chats))
            left = server.send(chance.choice(ROUTES), {"messages": chats[chosen - 1], "stream": True})
            if chance.random() < 0.7:
                left.getresponse().read(chance.randrange(600))
            left.close()
            assert answer(chats[chosen]) == cold[chosen]
            assert server.metrics() and server.succeed("/api/ps").json["models"]

    def terminal(_):
        for number in range(rounds // 4):
            (hearth.folder / "AGENTS.md").write_text(prose(number, 20))
            hearth.run("chat", *target, "--threads", 1, "--max-tokens", 2, input="where is tax added?\n")
            hearth.run("session", "rm", hearth.json("session", "list")[0]["id"])

    with Server(hearth, *target) as server, ThreadPoolExecutor(6) as pool:
        cold = [answer(messages, no_cache=True) for messages in chats]
        for running in [pool.submit(work, seed) for seed, work in enumerate([terminal] + [client] * 5)]:
            running.result()
