"""Which models the node keeps in memory."""

import shutil

import pytest
from support.faults import EngineFaults
from support.models import model_path
from support.node import NodeError, answer_of, chat, is_alive, prose, wait_until


def resident(node):
    return [model["model"] for model in node.status()["models"]]


def limit_to(node, models, **settings):
    """Sets a limit that has room for this many tiny models, and not for one more."""
    [model] = node.status()["models"]
    node.configure(memory_limit_mb=int(model["estimated_bytes"] * (models + 0.5)) >> 20, **settings)


def test_two_models_alternate_under_a_limit_that_fits_one(hearth, node):
    faults = EngineFaults(hearth)
    a, b = chat(prose(1, 400)), chat(prose(1, 400), model="tiny_b")
    answers = [answer_of(node.call(a))]
    worker = node.status()["models"][0]["pid"]
    limit_to(node, 1)
    faults.arm("model_open", "hold")
    waiting = node.send(b)
    faults.wait_until_held("model_open")
    assert not is_alive(worker)
    faults.release("model_open")
    answers.append(answer_of(waiting.result()))
    assert answers[0] != answers[1]
    for turn, request in enumerate([a, b, a]):
        result = node.call(request)
        assert answer_of(result) == answers[turn % 2] and result["usage"]["cached_tokens"] > 300
        assert len(resident(node)) == 1
    unloaded = node.status()["unloaded"]
    assert [each["model"] for each in unloaded] == ["tiny", "tiny_b"] * 2
    assert all(each["unload_ms"] > 0 and "memory" in each["reason"] for each in unloaded)


def test_a_busy_model_finishes_before_it_is_evicted_and_later_requests_wait_their_turn(hearth, node):
    faults = EngineFaults(hearth)
    node.call(chat("hello", no_cache=True))
    limit_to(node, 1)
    node.call(chat("hello", model="tiny_b", no_cache=True))
    node.call(chat("hello", no_cache=True))
    faults.arm("eval", "hold")
    clients = [node.send(chat("first"))]
    faults.wait_until_held()
    for request in (chat("second", model="tiny_b"), chat("third")):
        clients.append(node.send(request))
        clients[-1].wait_for("queued")
    faults.release()
    assert [client.result()["finish"] for client in clients] == ["length"] * 3
    assert [each["requests"] for each in node.status()["unloaded"][2:]] == [2, 1]


def test_a_model_that_cannot_fit_is_refused_with_the_numbers_and_evicts_nothing(node):
    node.call(chat("hello"))
    estimate = node.status()["models"][0]["estimated_bytes"]
    node.configure(memory_limit_mb=1)
    with pytest.raises(NodeError, match=r"tiny_b needs about .* only 1\S* MiB .*memory_limit_mb") as refusal:
        node.call(chat("hello", model="tiny_b"))
    error = refusal.value.error
    assert (error["code"], error["needed"], error["available"]) == ("out_of_memory", estimate, 1 << 20)
    assert resident(node) == ["tiny"]


def test_the_always_warm_model_outlasts_the_others_and_comes_back(node):
    warm = str(model_path("tiny"))
    node.configure(always_warm=warm)
    wait_until(lambda: [(each["always_warm"], each["state"]) for each in node.status()["models"]] == [(True, "idle")])
    warm_bytes = node.status()["models"][0]["estimated_bytes"]
    node.call(chat("hello", model="tiny_b"))
    other_bytes = node.status()["models"][1]["estimated_bytes"]
    node.configure(always_warm=warm, memory_limit_mb=(warm_bytes + other_bytes * 3 // 2) >> 20)
    node.call(chat("hello", model="sliding"))
    assert resident(node) == ["tiny", "sliding"]

    node.configure(always_warm=warm, memory_limit_mb=(warm_bytes >> 20) + 1)
    node.call(chat("hello", model="tiny_b"))
    assert resident(node) == ["tiny_b"]
    node.configure(always_warm=warm, memory_limit_mb=(warm_bytes >> 20) + 1, model_idle_seconds=1, node_idle_seconds=1)
    wait_until(lambda: resident(node) == ["tiny"])
    assert node.status()["unloaded"][-1]["reason"] == "it was idle"


def test_an_always_warm_model_that_is_missing_is_reported(hearth, node):
    node.configure(always_warm="no-such-model")
    assert wait_until(lambda: node.status()["always_warm"]["error"])["code"] == "not_found"
    assert "no-such-model" in hearth.run("node", "status").stdout


def test_a_changed_model_file_or_setting_is_noticed_without_planning_each_request(hearth, node):
    faults = EngineFaults(hearth)
    path = hearth.home.parent / "model.gguf"
    shutil.copyfile(model_path("tiny"), path)
    request = chat(prose(1, 200), model=path)
    first = answer_of(node.call(request))
    faults.arm("inspect", "fail")
    assert answer_of(node.call(request)) == first and faults.is_armed("inspect", "fail")
    (faults.folder / "inspect.fail").unlink()

    shutil.copyfile(model_path("tiny_b"), path.with_suffix(".new"))
    path.with_suffix(".new").rename(path)
    second = node.call(request)
    assert answer_of(second) != first and second["usage"]["cached_tokens"] == 0
    wait_until(lambda: resident(node) == ["model"])

    del request["target"]["model"]
    node.configure(model=str(path))
    assert answer_of(node.call(request)) == answer_of(second)
    node.configure(model=str(model_path("tiny")))
    assert answer_of(node.call(request)) == first
    node.configure(modle="typo")
    with pytest.raises(NodeError, match="modle"):
        node.call(request)
