"""silicon plan and profiles. Where a choice depends on speed, the test writes the times into the profiles."""

import json
import os
import shutil

import pytest
from support.faults import EngineFaults
from support.models import model_path
from support.node import Node, chat


def plan(hearth, *arguments):
    return hearth.json("silicon", "plan", "--ctx", 1024, *arguments)


def shown(hearth, *arguments):
    return plan(hearth, "--show", *arguments)["plan"]


def edit(hearth, profile_id, change):
    path = hearth.home / f"data/profiles/{profile_id}.json"
    profile = json.loads(path.read_text())
    change(profile)
    path.with_suffix(".new").write_text(json.dumps(profile))
    path.with_suffix(".new").rename(path)


@pytest.fixture
def model(hearth):
    return shutil.copy(model_path("tiny_spm"), hearth.folder / "mine.gguf")


@pytest.fixture
def profile(hearth, model):
    return plan(hearth, "--model", model, "--threads", 1)["plan"]["profile"]


def test_without_measurements_the_defaults_come_at_once(hearth, model):
    result = plan(hearth, "--show", "--model", model)
    assert (result["trials"], result["plan"]["profile"], result["plan"]["device"]) == ([], None, "auto")
    assert not (hearth.home / "data/profiles").exists()


def test_the_node_runs_and_shows_the_measured_plan(hearth, model):
    result = plan(hearth, "--model", model)
    assert all(trial["measured"]["exact"] and len(trial["measured"]["prefills"]) == 2 for trial in result["trials"])
    assert len({trial["measured"]["threads"] for trial in result["trials"]}) == len(result["trials"])
    edit(hearth, result["plan"]["profile"], lambda profile: profile.update(threads=3, grid=16))
    answer = hearth.json("ask", "why?", "--model", model, "--max-tokens", 1)["plan"]
    assert (answer["profile"], answer["threads"], answer["grid"]) == (result["plan"]["profile"], 3, 16)
    assert hearth.json("node", "status")["models"][0]["plan"] == answer
    assert shown(hearth, "--model", model, "--threads", 2)["threads"] == 2


@pytest.mark.parametrize(
    "change, reason",
    [
        (lambda profile: profile["seen"].update(engine="0.1"), "the engine was 0.1"),
        (lambda profile: profile["seen"].update(driver="older"), "stale, as the driver"),
        (lambda profile: profile["measured"].update(exact=False), "cannot reuse state exactly"),
        (lambda profile: profile["measured"].update(agrees_with_cpu=False), "disagrees"),
        (lambda profile: profile["measured"].update(room_bytes=1000), "does not fit"),
        (lambda profile: profile.update(certification={"tiers": {"A2": "failed"}}), "failed certification"),
    ],
)
def test_a_route_is_ruled_out_with_its_reason(hearth, model, profile, change, reason):
    assert shown(hearth, "--model", model)["profile"] == profile
    edit(hearth, profile, change)
    after = shown(hearth, "--model", model)
    assert after["profile"] is None and reason in after["reasons"][0]


def test_another_model_file_makes_the_profile_stale(hearth, model, profile):
    os.utime(model, (1, 1))
    assert "stale" in shown(hearth, "--profile", profile)["reasons"][1]
    assert "model has changed" in hearth.json("silicon", "probe")["profiles"][0]["stale"]


def test_certification_decides_reuse_and_tools_until_it_is_stale(hearth, model, profile):
    node = Node(hearth)
    request = {**chat("a question that is asked twice", max_tokens=1), "target": {"profile": profile}}

    def asked_twice():
        node.call(request)
        result = node.call(request)
        return result["usage"]["cached_tokens"] > 0, result["plan"]["reuse"], result["plan"]["tool_calls"]

    hearth.run("ask", "why?", "--profile", profile, "--max-tokens", 1)
    assert asked_twice() == (True, True, False)
    edit(hearth, profile, lambda it: it.update(certification={"tiers": {"A2": "failed"}, "tool_calls": True}))
    assert asked_twice() == (False, False, True)
    edit(hearth, profile, lambda it: it.update(provider_version="older"))
    assert asked_twice() == (True, True, False)


def test_the_tool_call_mark_reaches_the_prompt(hearth, profile):
    def prompt():
        return hearth.run("node", "explain-context", "why?", "--prompt", "--profile", profile).stdout

    before = prompt()
    edit(hearth, profile, lambda it: it.update(certification={"tiers": {"A2": "passed"}, "tool_calls": True}))
    assert prompt().count("search") > before.count("search")


def test_a_crashing_trial_is_reported_and_its_old_measurement_dropped(hearth, model, profile):
    EngineFaults(hearth).arm("eval", "crash")
    assert "crashed" in hearth.fails("silicon", "plan", "--model", model, "--threads", 1)
    assert shown(hearth, "--model", model)["profile"] is None


def test_a_setting_of_the_wrong_type_is_named(hearth, profile):
    edit(hearth, profile, lambda it: it.update(threads="4"))
    assert '"threads" must be a whole number' in hearth.fails("silicon", "plan", "--show", "--profile", profile)


def test_a_later_profile_is_refused_and_left_alone(hearth, model, profile):
    edit(hearth, profile, lambda it: it.update(version=2))
    assert "later Hearth" in hearth.fails("silicon", "plan", "--profile", profile)
    assert "later Hearth" in hearth.fails("silicon", "plan", "--model", model, "--threads", 1)
    assert json.loads((hearth.home / f"data/profiles/{profile}.json").read_text())["version"] == 2


def test_starting_profiles_and_wrong_names(hearth, model):
    starting = shown(hearth, "--profile", "rk3588", "--model", model)
    assert (starting["threads"], starting["device"]) == (4, "cpu") and "Untested" in starting["reasons"][1]
    assert "openvino format" in hearth.fails("silicon", "plan", "--profile", "intel-arc", "--model", model)
    assert "no profile" in hearth.fails("silicon", "plan", "--profile", "../../settings")
    assert "has the device" in hearth.fails("silicon", "plan", "--model", model, "--device", "abacus")


@pytest.mark.long
def test_every_format_of_a_name_is_tried_and_the_fastest_taken(hearth):
    *_, installed = [model_path(name) for name in ("openvino", "onnx", "q8_0")]
    (hearth.home / "data").mkdir(parents=True)
    (hearth.home / "data/models").symlink_to(installed.parents[3])
    trials = plan(hearth, "--threads", 1)["trials"]
    assert {trial["runtime"] for trial in trials if trial["measured"]["exact"]} == {"llamacpp", "openvino", "ortgenai"}
    for rank, path in enumerate((hearth.home / "data/profiles").iterdir()):
        edit(hearth, path.stem, lambda it, ms=0.5 - rank / 10: it["measured"].update(answer_ms=ms))
        assert shown(hearth)["profile"] == path.stem
