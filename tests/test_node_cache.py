"""What users of model servers expect of a cache, through the node. Every warm answer must equal the cold one."""

import random

import pytest
from support.faults import EngineFaults
from support.models import model_path
from support.node import Node, NodeError, answer_of, chat, prose, wait_until


@pytest.fixture(scope="module")
def shared(shared_hearth):
    running = Node(shared_hearth)
    running.faults = EngineFaults(shared_hearth)
    yield running
    running.stop()


def length_of(node, request):
    return node.call({**request, "op": "count"})["prompt_tokens"]


def grid_of(node, request):
    return node.call({**request, "op": "describe"})["profile"]["grid"]


def cached(node, request):
    """The tokens that the request reuses, once its answer is known to be right."""
    result = node.call(request)
    usage = result["usage"]
    assert usage["cached_tokens"] + usage["evaluated_tokens"] == usage["prompt_tokens"]
    assert answer_of(result) == node.cold(request)
    return usage["cached_tokens"]


def assert_reuses(node, request, words):
    """`prose` has one token for each word."""
    assert cached(node, request) > words - grid_of(node, request)


@pytest.mark.parametrize("model", ["tiny", "sliding", "recurrent", "hybrid"])
def test_only_the_tail_is_evaluated_when_the_last_message_changes(shared, model):
    def ending_with(seed):
        return chat(prose(2, 200), prose(3, 100), prose(seed, 80), system=prose(1, 300), model=model)

    shared.call(ending_with(4))
    assert_reuses(shared, ending_with(5), 600)
    shared.stop()
    assert_reuses(shared, ending_with(6), 600)


def test_a_history_without_its_reasoning_is_reused_up_to_the_dropped_block(shared):
    def history(reasoning):
        return chat(prose(10, 200), reasoning + prose(11, 100), prose(12, 20))

    shared.call(history(f"<think>{prose(13, 50)}</think>"))
    assert 200 - grid_of(shared, history("")) < cached(shared, history("")) < 260


def test_a_system_message_in_the_middle_keeps_earlier_turns(shared):
    request = chat(prose(20, 200), prose(21, 100), prose(22, 20))
    shared.call(request)
    request["messages"].insert(2, {"role": "system", "content": prose(23, 30)})
    assert_reuses(shared, request, 300)


def test_a_changed_line_of_the_system_prompt_is_reused_up_to_that_line(shared):
    def dated(day):
        return chat("hello", system=f"{prose(30, 200)}\nToday is {day}.\n{prose(31, 200)}")

    shared.call(dated("Monday"))
    assert 200 - grid_of(shared, dated("")) < cached(shared, dated("Friday")) < 215


def test_reordered_tools_hit_and_a_changed_schema_misses(shared):
    def tool(name, kind):
        parameters = {"type": "object", "properties": {"value": {"type": kind}}}
        return {
            "type": "function",
            "function": {"name": name, "description": prose(name, 60), "parameters": parameters},
        }

    def using(*tools):
        return chat(prose(40, 200), tools=tools)

    first = shared.call(using(tool("a", "string"), tool("b", "string")))["usage"]["prompt_tokens"]
    assert_reuses(shared, using(tool("b", "string"), tool("a", "string")), first - 1)
    assert cached(shared, using(tool("a", "number"), tool("b", "string"))) < first - 200


def test_a_title_request_between_two_turns_leaves_the_chat_cached(shared):
    answer = shared.call(chat(prose(50, 400)))["text"]
    shared.call(chat("Give this chat a title.", system="You write titles."))
    assert_reuses(shared, chat(prose(50, 400), answer, "go on"), 400)


def test_a_prompt_may_split_into_other_tokens_than_were_generated(shared):
    """Here "." and a line break are forced out one by one, and come back as a run."""
    opening = prose(60, 150)
    raw = {**chat(), "messages": None, "prompt": opening + ".", "logit_bias": {"198": 100}, "max_tokens": 2}
    assert shared.call(raw)["text"] == "\n\n"
    following = {**raw, "prompt": opening + ".\n\n\nThen", "logit_bias": None}
    assert length_of(shared, following) < length_of(shared, raw) + 4
    assert_reuses(shared, following, 150)


def test_one_token_too_many_is_refused_and_the_cache_stays(shared):
    kept = chat(prose(70, 300))
    shared.call(kept)
    with pytest.raises(NodeError) as refusal:
        shared.call({**chat(), "messages": None, "prompt": [100] * 2049})
    error = refusal.value.error
    assert (error["code"], error["available"]) == ("context_length_exceeded", 2048) and error["needed"] >= 2049
    assert_reuses(shared, kept, 300)


def test_a_client_that_leaves_stops_only_its_own_request(shared):
    staying = chat(prose(80, 100))
    expected = shared.cold(staying)
    shared.settle()
    shared.faults.arm("eval", "hold")
    in_prefill = shared.send(chat(prose(81, 300)))
    shared.faults.wait_until_held()
    queued, last = shared.send(chat(prose(82, 300))), shared.send(staying)
    last.wait_for("queued")
    queued.close()
    in_prefill.close()
    assert answer_of(last.result()) == expected
    assert shared.call(chat(prose(82, 300)))["usage"]["cached_tokens"] < 100

    shared.settle()
    shared.faults.arm("eval", "hold", after=20)
    with shared.send(chat("go on", max_tokens=1900, ignore_end=True, no_speculation=True)) as in_decode:
        in_decode.wait_for("text")
        shared.faults.wait_until_held()
    assert answer_of(shared.call(staying)) == expected


def test_a_long_prefill_resumes_after_its_client_gave_up(shared):
    request = chat(prose(90, 1500))
    shared.call({**request, "op": "describe"})
    shared.settle()
    shared.faults.arm("eval", "hold", after=2)
    with shared.send(request) as impatient:
        while (progress := impatient.wait_for("progress"))["evaluated"] == 0:
            pass
        shared.faults.wait_until_held()
    shared.call(chat("something else"))
    assert cached(shared, request) >= progress["evaluated"]


def test_the_last_turn_is_replayed_in_idle_time(shared):
    first = chat(prose(100, 100), max_tokens=150, ignore_end=True)
    answer = shared.call(first)["text"]
    shared.settle()
    second = chat(prose(100, 100), answer, "go on")
    assert_reuses(shared, second, length_of(shared, second) - 20)


def test_a_damaged_state_file_is_a_miss(hearth, node):
    request = chat(prose(110, 400))
    expected = answer_of(node.call(request))
    rng = random.Random(1)
    damages = [
        lambda data: data[: len(data) // 2],
        lambda data: data[: (at := rng.randrange(len(data)))] + bytes([data[at] ^ 1]) + data[at + 1 :],
        lambda data: b"",
    ]
    for damage in damages:
        node.stop()
        states = [path for path in (hearth.home / "cache").rglob("*") if is_state_file(path)]
        assert states
        for path in states:
            path.write_bytes(damage(path.read_bytes()))
        result = node.call(request)
        assert (answer_of(result), result["usage"]["cached_tokens"]) == (expected, 0)
        assert result["usage"]["miss_reason"]
    node.stop()
    assert_reuses(node, request, 400)


def is_state_file(path):
    return path.suffix == ".kv"


def test_state_that_is_larger_than_the_budget_does_not_break_it(hearth, node):
    node.configure(cache_disk_mb=1, cache_memory_mb=1)
    request = chat(prose(120, 1900), model="tiny_q4_k_m")
    assert node.call({**request, "op": "describe"})["profile"]["kv_bytes_per_token"] * 1900 > 1 << 20
    expected = answer_of(node.call(request))
    node.stop()
    assert sum(path.stat().st_size for path in (hearth.home / "cache").rglob("*") if is_state_file(path)) <= 1 << 20
    assert answer_of(node.call(request)) == expected


def test_an_edited_workspace_is_warmed_in_idle_time_and_yields_to_requests(hearth, node):
    faults = EngineFaults(hearth)
    for folder in ("src/deep", "build/objects"):
        (hearth.folder / folder).mkdir(parents=True)
    (hearth.folder / ".gitignore").write_text("build/\n")
    pinned = hearth.folder / "src/deep/notes.txt"
    pinned.write_text(prose(130, 300))
    node.connect().close()
    hearth.run("init")
    hearth.run("pin", pinned)
    target = ["--model", model_path("tiny"), "--threads", 1]
    hearth.run("ask", "what is here?", *target, "--max-tokens", 1)
    assert node.settle()["workspaces"][0]["watched_folders"] == 3

    faults.arm("eval", "hold")
    pinned.write_text(prose(131, 300))
    faults.wait_until_held()
    assert node.status()["models"][0]["state"] == "warming"
    node.call(chat("a request for another model", model="tiny_b"))
    wait_until(lambda: not faults.is_held())
    node.settle()
    segments = hearth.json("node", "explain-context", *target)["segments"]
    usage = hearth.json("ask", "and now?", *target, "--max-tokens", 1)["usage"]
    assert not [each for each in segments if each["kind"] == "change"]
    assert usage["cached_tokens"] > 300
