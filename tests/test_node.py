"""The node's life: starting, sharing, being replaced, and ending."""

import json
import os
import random
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from support.build import BUILD, PROGRAM, Hearth
from support.faults import EngineFaults
from support.models import model_path
from support.node import Node, NodeError, answer_of, chat, is_alive, prose, wait_until


def question():
    return ["ask", "what is here?", "--model", model_path("tiny"), "--threads", 1, "--max-tokens", 2]


def node_pid(user):
    return user.json("node", "status")["pid"]


def test_status_and_stop_start_nothing(hearth):
    status = hearth.json("node", "status")
    assert (status["running"], status["models"]) == (False, [])
    assert 0 < status["memory"]["usable_bytes"] <= status["memory"]["total_bytes"]
    assert "not running" in hearth.run("node", "status").stdout
    assert hearth.json("node", "stop") == {"stopped": False}
    assert not hearth.home.exists()


def test_simultaneous_starts_share_one_node_and_one_worker(hearth):
    clients = [hearth.start(*question(), "--json") for _ in range(5)]
    assert len({json.loads(client.communicate()[0])["text"] for client in clients}) == 1
    status = hearth.json("node", "status")
    [model] = status["models"]
    assert (model["requests"], model["hits"], model["model"]) == (5, 4, "tiny")
    assert model["load_ms"] > 0 and model["resident_bytes"] > 0 and model["plan"]
    assert all(word in hearth.run("node", "status").stdout for word in ("tiny", "Swap", "zram", "4 of 5"))
    assert hearth.json("node", "stop") == {"stopped": True}
    assert not is_alive(model["pid"])
    wait_until(lambda: not is_alive(status["pid"]))


def test_the_node_is_private_and_keeps_nothing_of_its_caller(hearth):
    """The home is relative, and far too long for a socket's address."""
    relative = Path("..", "é " * 40, "x" * 120)
    user = Hearth((hearth.folder / relative).resolve(), hearth.folder)
    reading, writing = os.pipe()
    try:
        user.run(*question(), env={"HEARTH_HOME": str(relative)}, pass_fds=[writing], umask=0)
        os.close(writing)
        assert os.read(reading, 1) == b""
        assert os.readlink(f"/proc/{node_pid(user)}/cwd") == "/"
        assert stat.S_ISSOCK((user.home / "state/node/socket").stat().st_mode)
        assert [path for path in user.home.rglob("*") if path.stat().st_mode & 0o077] == []
    finally:
        os.close(reading)
        user.run("node", "stop")


def test_a_rebuilt_program_replaces_the_node_and_running_requests_finish(hearth, node, tmp_path):
    faults = EngineFaults(hearth)
    request = chat(prose(1, 100))
    expected = node.cold(request)
    old = node_pid(hearth)
    faults.arm("eval", "hold")
    running = node.send(request)
    faults.wait_until_held()
    queued = node.send(request)
    queued.wait_for("queued")

    (tmp_path / "bin").mkdir()
    shutil.copy(PROGRAM, tmp_path / "bin")
    for name in ("lib", "share"):
        (tmp_path / name).symlink_to(BUILD / name)
    command = [tmp_path / "bin/hearth", *map(str, question())]
    subprocess.run(command, env=hearth.env, cwd=hearth.folder, stdin=subprocess.DEVNULL, check=True)
    new = node_pid(hearth)
    assert new != old and is_alive(old)
    with queued:
        assert queued.next()[0] == "retry"
    faults.release()
    assert answer_of(running.result()) == expected
    wait_until(lambda: not is_alive(old))
    hearth.run(*question())
    assert node_pid(hearth) == new


def test_a_killed_node_takes_its_workers_along_and_is_started_again(hearth):
    first = hearth.json(*question())
    status = hearth.json("node", "status")
    os.kill(status["pid"], signal.SIGKILL)
    wait_until(lambda: not is_alive(status["models"][0]["pid"]))
    second = hearth.json(*question())
    assert second["text"] == first["text"] and second["usage"]["cached_tokens"] > 0


def test_an_idle_node_exits(node):
    node.call(chat("hello"))
    pid = node.status()["pid"]
    node.configure(node_idle_seconds=1)
    wait_until(lambda: not is_alive(pid))


def test_the_node_exits_when_its_home_is_deleted(hearth, node):
    node.call(chat("hello"))
    status = node.settle()
    hearth.home.rename(hearth.home.with_name("deleted"))
    wait_until(lambda: not is_alive(status["pid"]) and not is_alive(status["models"][0]["pid"]))


def test_stop_ends_running_and_queued_requests(hearth, node):
    faults = EngineFaults(hearth)
    node.call(chat("hello", no_cache=True))
    faults.arm("eval", "hold")
    clients = [node.send(chat(prose(1, 100))), node.send(chat(prose(2, 100)))]
    clients[1].wait_for("queued")
    node.stop()
    for client in clients:
        with pytest.raises(NodeError, match="stopped"):
            client.result()


def test_serve_takes_over_from_the_background_node(hearth, node):
    request = chat(prose(1, 200))
    node.call(request)
    old = node_pid(hearth)
    server = hearth.start("serve", "--port", 0)
    try:
        wait_until(lambda: hearth.json("node", "status").get("pid") == server.pid)
        assert node.call(request)["usage"]["cached_tokens"] > 0
        assert "already runs" in hearth.fails("serve", "--port", 0)
        wait_until(lambda: not is_alive(old))
    finally:
        node.stop()
        server.communicate()
    assert server.returncode == 0


@pytest.fixture(scope="module")
def shared_node(shared_hearth):
    running = Node(shared_hearth)
    yield running
    running.stop()


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (b"hello\n", "invalid_input"),
        (b"call [1]\n", "invalid_input"),
        (b'call {"protocol":1,"op":"rewarm"}\nrun {}\n', "invalid_input"),
        (b'call {"protocol":1,"op":"reply","target":3}\nrun {}\n', "invalid_input"),
        (b'call {"protocol":1,"op":"forget"}\nrun {"owner":""}\n', "invalid_input"),
        (b'call {"protocol":1,"op":"reply","target":{"model":"/no/such.gguf"}}\nrun {}\n', "not_found"),
        (b'call {"protocol":999,"op":"status"}\nrun {}\n', "mismatch"),
    ],
)
def test_a_malformed_request_is_refused(shared_node, sent, code):
    connection = shared_node.connect()
    connection.socket.sendall(sent)
    with pytest.raises(NodeError) as refusal:
        connection.result()
    assert refusal.value.code == code


def test_an_endless_line_is_refused(shared_node):
    connection = shared_node.connect()
    with pytest.raises(OSError):
        for _ in range(80):
            connection.socket.sendall(bytes(1 << 20))
    with pytest.raises(NodeError, match="64"):
        connection.result()


@pytest.mark.parametrize("count", [300, pytest.param(5000, marks=pytest.mark.long)])
def test_damaged_messages_leave_the_node_and_its_worker_running(shared_node, count):
    request = chat("hello")
    expected = shared_node.cold(request)
    before = shared_node.status()
    header = json.dumps({"protocol": 1, "op": "reply", "target": request["target"]})
    whole = [f"call {header}\nrun {json.dumps(request)}\n", 'call {"protocol":1,"op":"forget"}\nrun {"owner":"x"}\n']
    rng = random.Random(1)
    for _ in range(count):
        damaged = bytearray(rng.choice(whole).encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(damaged))
            if not header.index('"target') < at < len(header) + 5:  # another target would only cost a process
                damaged[at : at + rng.randrange(3)] = rng.choice([b"", b"\n", b"\0", b'"', b"{", b"\xff", b"[" * 3000])
        with shared_node.connect() as connection:
            connection.socket.sendall(damaged)
            if damaged.endswith(b"\n") and damaged.count(b"\n") > 1:
                assert connection.next()[0] in ("event", "waiting", "result", "error")
    assert answer_of(shared_node.call(request)) == expected
    after = shared_node.status()
    assert after["pid"] == before["pid"] and before["models"][0]["pid"] in [each["pid"] for each in after["models"]]


def test_a_client_that_does_not_read_holds_nobody_up(shared_node):
    slow = shared_node.send(chat("hello", max_tokens=200, ignore_end=True, top_logprobs=20))
    slow.wait_for("start")
    shared_node.call(chat("another"))
    assert len(slow.result()["logprobs"]) == 200


def test_the_queue_has_a_limit(hearth, node):
    faults = EngineFaults(hearth)
    faults.arm("model_open", "hold")
    clients = [node.send(chat("hello")) for _ in range(256)]
    wait_until(lambda: node.status()["queued_requests"] == 256)
    with pytest.raises(NodeError) as refusal:
        node.call(chat("hello"))
    assert refusal.value.code == "busy"
    for client in clients:
        client.close()
    wait_until(lambda: node.status()["queued_requests"] == 0)
