"""Crashes, kills, failing disks and impatient clients never lead to a wrong answer."""

import contextlib
import os
import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.build import SANITIZED
from support.chat import model_with
from support.faults import EngineFaults, FileFaults
from support.node import NodeError, answer_of, chat, is_alive, prose, wait_until


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def related(seed, model="tiny"):
    """Requests that share prefixes of several lengths."""
    turns = prose(f"a{seed % 4}", 90), prose(f"b{seed % 8}", 50), prose(seed, 30)
    return chat(*turns, system=prose(f"s{seed % 2}", 130), model=model)


@pytest.mark.parametrize("call", ["inspect", "model_open", "eval"])
@pytest.mark.parametrize("fault", ["crash", "fail"])
def test_an_engine_fault_fails_one_request_and_the_next_works(hearth, node, call, fault):
    faults = EngineFaults(hearth)
    if call == "eval":
        node.call({**related(1), "op": "describe"})
    faults.arm(call, fault)
    first, second = node.send(related(1)), node.send(related(1))
    with pytest.raises(NodeError, match="signal 9" if fault == "crash" else "injected") as failure:
        first.result()
    assert failure.value.code in ("engine_failed", "session_dead")
    assert answer_of(second.result()) == node.cold(related(1))


def test_an_allocator_failure_ends_the_session_and_the_next_request_gets_a_new_worker(hearth, node):
    faults = EngineFaults(hearth)
    expected = answer_of(node.call(related(1)))
    worker = node.settle()["models"][0]["pid"]
    faults.arm("eval", "starve")
    with pytest.raises(NodeError, match="lack of memory"):
        node.call(related(2))
    result = node.call(related(1))
    assert answer_of(result) == expected and result["usage"]["restored_tokens"] > 0
    wait_until(lambda: not is_alive(worker))
    assert [each["reason"] for each in wait_until(lambda: node.status()["unloaded"])] == ["its session died"]


def test_a_conversation_that_stops_the_template_fails_alone(node):
    doubling = "{% set n = namespace(v='xx') %}{% for _ in range(60) %}{% set n.v = n.v ~ n.v %}{% endfor %}"
    model = model_with("{% if messages[0].content == 'boom' %}" + doubling + "{% endif %}{{ messages[0].content }}")
    expected = answer_of(node.call(chat("hello", model=model)))
    with pytest.raises(NodeError, match="chat template"):
        node.call(chat("boom", model=model))
    assert answer_of(node.call(chat("hello", model=model))) == expected


def test_an_engine_that_does_not_repeat_itself_is_downgraded_to_chat_and_says_so(hearth, node):
    EngineFaults(hearth).break_from("eval.wavers", 1)
    node.call(related(1))
    again = node.call(related(1))
    assert (again["usage"]["cached_tokens"], again["plan"]["reuse"]) == (0, False)
    assert "chat only" in again["usage"]["miss_reason"]
    assert any("chat only" in line for line in again["plan"]["limitations"])


def test_a_failure_to_save_or_load_state_is_a_miss(hearth, node):
    faults = EngineFaults(hearth)
    expected = node.cold(related(1))
    for call, fault in [("save", "fail"), ("save", "crash"), ("load", "fail")]:
        faults.arm(call, fault)
        while faults.is_armed(call, fault):
            with contextlib.suppress(NodeError) if fault == "crash" else contextlib.nullcontext():
                node.call(chat(prose(call + fault, 200)))
                assert answer_of(node.call(related(1))) == expected
        assert answer_of(node.call(related(1))) == expected


@pytest.mark.parametrize(("kills", "model"), [(8, "tiny"), long(200, "tiny"), long(50, "hybrid")])
def test_kills_at_random_moments(node, kills, model):
    """The delays spread the kills over loading, restoring, evaluating and writing."""
    rng = random.Random(1)
    requests = [related(seed, model) for seed in range(kills)]
    expected = [node.cold(request) for request in requests]
    reused = 0
    for index, request in enumerate(requests):
        pid = node.status()["pid"]
        with node.send(request):
            time.sleep(0.0003 * 500 ** rng.random())
            workers = [each["pid"] for each in node.status()["models"]]
            victims = rng.choice([workers or [pid], [pid], [*workers, pid]])
            for victim in victims:
                os.kill(victim, signal.SIGKILL)
        wait_until(lambda victims=victims: not any(map(is_alive, victims)))
        for checked in (index, rng.randrange(index + 1)) if index % 3 != 1 else ():
            result = node.call(requests[checked])
            assert answer_of(result) == expected[checked]
            reused += result["usage"]["restored_tokens"] > 0
    assert reused > 0


@pytest.mark.parametrize("fault", ["fail", "fill_disk", "kill"])
@pytest.mark.parametrize("samples", [3, long(None)])
def test_a_fault_at_every_file_operation_of_the_cache(hearth, node, fault, samples):
    """Each round restores a prefix, stores more and stops. After it, a fault-free node must answer rightly too."""
    cache, pristine = hearth.home / "cache", hearth.home.parent / "pristine"
    faults = FileFaults(hearth, cache)
    request = related(2)
    node.call(related(0))
    expected = node.cold(request)
    node.stop()
    shutil.copytree(cache, pristine)

    def play(arm):
        shutil.rmtree(cache)
        shutil.copytree(pristine, cache)
        arm()
        with contextlib.suppress(NodeError) if fault == "kill" else contextlib.nullcontext():
            assert answer_of(node.call(request)) == expected
        node.stop()
        counts = faults.operations, faults.injected
        faults.clear()
        assert answer_of(node.call(request)) == expected
        node.stop()
        return counts

    operations, _ = play(faults.clear)
    chosen = random.Random(1).sample(range(1, operations), samples) if samples else range(1, operations + 1)
    injected = sum(play(lambda at=at: getattr(faults, fault)(at))[1] > 0 for at in chosen)
    print(f"{fault}: {injected} faults over {operations} operations")
    assert injected > len(chosen) // 2


@pytest.mark.parametrize("count", [120, long(2000), long(16000)])
@pytest.mark.timeout(1800)
def test_eight_clients_with_random_cancels(node, count):
    requests = [related(seed) for seed in range(16 if count < 1000 else 64)]
    expected = [node.cold(request) for request in requests]

    def client(seed):
        rng = random.Random(seed)
        finished = 0
        for _ in range(count // 16):
            chosen = rng.randrange(len(requests))
            with node.send(requests[chosen]) as connection:
                if rng.random() < 0.3:
                    for _ in range(rng.randrange(4)):
                        connection.next()
                else:
                    assert answer_of(connection.result()) == expected[chosen]
                    finished += 1
        return finished

    def memory_after(seeds):
        with ThreadPoolExecutor(8) as pool:
            assert sum(pool.map(client, seeds)) > count // 5
        status = node.settle()
        assert status["unloaded"] == []
        return status["resident_bytes"], status["models"][0]["resident_bytes"]

    halfway, end = memory_after(range(8)), memory_after(range(8, 16))
    print(f"resident bytes of node and worker: {halfway}, then {end}")
    assert SANITIZED or (end[0] < halfway[0] + (2 << 20) and end[1] < halfway[1] + (8 << 20))
