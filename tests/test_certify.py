"""`hearth silicon bench`, `certify` and `report`, on the real engine and with faults around it."""

import json
import re
import signal

import fastjsonschema
import pytest
from support import scripted
from support.build import ROOT
from support.faults import EngineFaults
from support.models import model_path

validate = fastjsonschema.compile(json.loads((ROOT / "share/hearth/certify/report.schema.json").read_text()))
ENGINE_TIERS = {"A0", "A1", "A2", "A3", "A6"}
RIGHT_OUTCOMES = {
    "over_context": "structured_error",
    "cancel_prefill": "session_valid_or_dead_explicit",
    "cancel_decode": "session_valid_or_dead_explicit",
    "profile_mismatch": "cache_miss",
}
# Past all that the trial on opening evaluates, and inside the smallest context's prompt.
DEEP = 580


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def calm_system(folder):
    """So that no result depends on whether the machine under test swaps."""
    return write_files(folder, {"proc/vmstat": "pswpin 0\npswpout 0\n", "proc/self/task/1/children": ""})


def target(model="tiny", ctx=1024):
    return ["--model", model_path(model) if isinstance(model, str) else model, "--threads", 1, "--ctx", ctx]


def certify(user, *options, root=None, **where):
    root = root or calm_system(user.folder / "system")
    done = user.run("silicon", "certify", *target(**where), "--root", root, "--json", *options, check=False)
    return validate(json.loads(done.stdout))


def tiers_that(status, report):
    return {name for name, tier in report["tiers"].items() if tier["status"] == status}


def stored_profile(user, report):
    return json.loads((user.home / "data/profiles" / f"{report['profile_id']}.json").read_text())


@pytest.fixture(scope="module")
def sound(shared_hearth):
    return certify(shared_hearth, ctx=4096)


@pytest.fixture
def faults(hearth):
    made = EngineFaults(hearth)
    calm_system(made.folder)
    return made


def test_a_sound_engine_earns_its_tiers_and_the_profile_keeps_them(shared_hearth, sound):
    assert tiers_that("passed", sound) == ENGINE_TIERS
    assert sound["failure_cases"] == RIGHT_OUTCOMES
    assert sound["snapshot"]["method"] == "raw_kv" and sound["unmet_requirements"] == []
    reasons = {entry["context"]: entry["tiers"]["A0"]["reason"] for entry in sound["contexts"]}
    assert list(reasons) == [4096, 8192, 16384, 32768, 65536]
    assert "limited to 4096" in reasons[8192] and "trained for 8192" in reasons[16384]
    profile = stored_profile(shared_hearth, sound)
    assert profile["certification"]["tiers"]["A2"] == "passed" and profile["max_tested_context"] == 4096
    assert 3600 < profile["max_tested_hot_prefix"] < 4096


def test_the_curve_evaluates_what_it_says_changed(sound):
    points, length = sound["curve"]["points"], sound["cold_full_prefill"]["tokens"]
    assert [point["changed_tokens"] for point in points] == [0, 256, 1024, length]
    assert all(0 <= point["evaluated_tokens"] - point["changed_tokens"] <= sound["plan"]["grid"] for point in points)


def test_random_weights_solve_nothing_and_the_tasks_share_one_prefill(sound):
    tasks = sound["contexts"][0]["tasks"]
    assert (tasks["solved"], tasks["total"]) == (0, 30)
    assert all(answer["cached_tokens"] > 3600 for answer in tasks["answers"])
    assert sound["tool_calls"]["status"] == "failed"
    assert "parameters" in sound["tiers"]["A4"]["reason"]


def test_a_model_that_calls_tools_rightly_earns_the_mark(hearth, monkeypatch, tmp_path):
    """Three of the four cases of each check are scripted, which is the least that passes."""
    calls = {
        "guide": scripted.call("read_file", '"arguments": {"path": "docs/setup.md", "first_line": 120}}'),
        "defined": scripted.call("search", '"arguments": {"query": "parse_invoice"}}'),
        "billing": scripted.call("run_tests", '"arguments": {"suite": "billing"}}'),
    }
    words = {"plus": "42", "France": "Paris", "lantern": "lantern"}
    words |= {"port": "7319", "defines": "vessels.py", "export": "test_empty_sheet"}
    outputs = calls | {cue: [f"It is {word}."] for cue, word in words.items()}
    scripts = {cue: (cue, [*pieces, scripted.END]) for cue, pieces in outputs.items()}
    monkeypatch.setattr(scripted, "SCRIPTS", {"plain": scripted.SCRIPTS["plain"], **scripts})
    scripted.write(tmp_path)
    report = certify(hearth, model=tmp_path / "scripted.gguf")
    assert [check["solved"] for check in report["tool_calls"]["checks"].values()] == [3, 3, 3]
    assert report["tool_calls"]["status"] == "passed"
    assert stored_profile(hearth, report)["certification"]["tool_calls"]


@pytest.mark.long
def test_random_weights_of_a_coder_s_size_fail_the_coder_tier(hearth):
    report = certify(hearth, model="qwen2.5-1.5b:q4_0", ctx=8192)
    assert tiers_that("failed", report) == {"A4"} and report["tiers"]["A4"]["requirement"] == "coding_tasks"


@pytest.mark.parametrize("model", ["hybrid", *(pytest.param(n, marks=pytest.mark.long) for n in ("openvino", "onnx"))])
def test_other_kinds_of_state_and_engine(hearth, model):
    report = certify(hearth, "--no-tasks", model=model)
    assert tiers_that("passed", report) == ENGINE_TIERS and report["failure_cases"] == RIGHT_OUTCOMES
    assert report["warm_append"]["evaluated_tokens"] >= report["warm_append"]["new_tokens"]
    assert report["rewind_suffix"]["evaluated_tokens"] >= report["rewind_suffix"]["new_suffix_tokens"]


@pytest.mark.parametrize(
    ("fault", "depth", "tier", "requirement"),
    [
        ("truncate.idles", 0, "A2", "exact_rewind"),
        ("truncate.idles", DEEP, "A2", "exact_rewind"),
        ("truncate.dies", DEEP, "A2", "exact_rewind"),
        ("save.loses", 0, "A6", "exact_snapshot"),
        ("save.loses", DEEP, "A6", "exact_snapshot"),
        ("save.dies", DEEP, "A6", "exact_snapshot"),
        ("eval.swaps", DEEP, "A3", "no_swapping"),
    ],
)
def test_a_fault_costs_exactly_its_tier(hearth, faults, fault, depth, tier, requirement):
    faults.break_from(fault, depth)
    report = certify(hearth, "--no-tasks", root=faults.folder)
    assert (tiers_that("failed", report), tiers_that("passed", report)) == ({tier}, ENGINE_TIERS - {tier})
    (gap,) = report["unmet_requirements"]
    assert (gap["requirement"], gap["tier"], gap["runtime"]) == (requirement, tier, "llamacpp")
    assert ("crashed" in gap["reason"]) == fault.endswith("dies")
    assert report["failure_cases"] == RIGHT_OUTCOMES
    assert stored_profile(hearth, report)["certification"]["tiers"][tier] == "failed"


@pytest.mark.parametrize("depth", [0, DEEP])
def test_false_token_counts_cost_the_first_tier_and_prove_no_other(hearth, faults, depth):
    faults.break_from("length.inflates", depth)
    report = certify(hearth, "--no-tasks")
    assert (tiers_that("failed", report), tiers_that("passed", report)) == ({"A0"}, set())
    assert "were due" in report["tiers"]["A0"]["reason"]
    assert report["cold_full_prefill"]["ttft_ms"] is None


def test_a_rewind_by_replay_costs_no_tier_and_is_named(hearth, faults):
    faults.break_from("truncate.empties", DEEP)
    report = certify(hearth, "--no-tasks")
    assert tiers_that("passed", report) == ENGINE_TIERS
    assert [gap["requirement"] for gap in report["unmet_requirements"]] == ["hot_prefix"]
    assert report["capabilities"]["max_tested_hot_prefix"] is None


def test_an_engine_that_gives_no_state_out_earns_snapshots_by_replay(hearth, faults):
    faults.break_from("model_open.hides_state", 0)
    report = certify(hearth, "--no-tasks")
    assert tiers_that("passed", report) == ENGINE_TIERS and report["snapshot"]["method"] == "replay"
    assert [gap["requirement"] for gap in report["unmet_requirements"]] == ["raw_kv_snapshot"]


def test_a_context_that_does_not_load_gives_way_to_a_smaller_one(hearth, faults):
    faults.break_from("model_open.refuses", 8192)
    report = certify(hearth, "--no-tasks", ctx=8192)
    assert tiers_that("passed", report) == ENGINE_TIERS and report["context"] == 4096
    assert "lack of device memory" in report["contexts"][1]["not_run"]


def test_a_crash_at_depth_loses_only_the_larger_context(hearth, faults):
    faults.break_from("eval.dies", 4096)
    report = certify(hearth, "--no-tasks", ctx=5120)
    assert tiers_that("passed", report) == ENGINE_TIERS
    assert report["tiers"]["A0"]["context"] == report["capabilities"]["max_tested_context"] == 4096
    assert "crashed" in report["contexts"][1]["tiers"]["A0"]["reason"]
    assert len(report["curve"]["points"]) == 4


def test_a_model_that_does_not_load_is_a_finding(hearth, faults):
    faults.arm("model_open", "crash")
    done = hearth.run("silicon", "certify", *target(), check=False)
    assert done.returncode == 1 and re.search(r"A0 +failed +1024 +the engine crashed", done.stdout)
    (saved,) = (hearth.home / "data/reports").iterdir()
    assert validate(json.loads(saved.read_text()))["profile_id"] is None
    assert not (hearth.home / "data/profiles").exists()


def test_a_failure_at_depth_ends_reuse_and_a_shallower_run_does_not_clear_it(hearth, faults):
    faults.break_from("truncate.idles", 1024)
    assert tiers_that("failed", certify(hearth, "--no-tasks", ctx=1536)) == {"A2"}
    shallow = certify(hearth, "--no-tasks")
    assert tiers_that("failed", shallow) == set()
    profile = stored_profile(hearth, shallow)
    assert profile["certification"]["tiers"]["A2"] == "failed" and not profile["supports_rewind"]
    hearth.run("init")
    answers = [hearth.json("ask", "Why?", *target(), "--max-tokens", 1) for _ in range(2)]
    assert answers[1]["usage"]["cached_tokens"] == 0
    assert "node stop" in certify(hearth, "--no-tasks")["tiers"]["A3"]["reason"]


def test_bench_reads_the_sensors_that_exist(hearth, faults, sound):
    assert sound["decode"]["energy_joules"] is None and sound["decode"]["temperature_peak_c"] is None
    files = {"energy_uj": "0\n", "sys/class/thermal/zone0/temp": "41000\n", "sys/class/hwmon/a/temp1_input": "63500\n"}
    for zone, name in ("rapl:0", "package-0"), ("rapl:0:0", "core"), ("rapl-mmio:0", "package-0"):
        folder = faults.folder / "sys/class/powercap" / zone
        write_files(folder, {"name": f"{name}\n", "max_energy_range_uj": "33000000\n"})
        (folder / "energy_uj").symlink_to(faults.folder / "energy_uj")
    faults.break_from("eval.burns", 0)
    report = validate(hearth.json("silicon", "bench", *target(), "--root", write_files(faults.folder, files)))
    assert report["decode"]["energy_joules"] == report["decode"]["tokens"]
    assert report["decode"]["temperature_peak_c"] == 63.5
    assert "tiers" not in report and not (hearth.home / "data/profiles").exists()


def test_an_interrupt_stores_nothing_and_a_second_run_is_refused(hearth, faults):
    faults.arm("eval", "hold")
    running = hearth.start("silicon", "certify", *target())
    faults.wait_until_held()
    assert "another bench or certify" in hearth.fails("silicon", "bench", *target())
    running.send_signal(signal.SIGINT)
    stdout, _ = running.communicate()
    assert running.returncode != 0 and stdout == ""
    assert not (hearth.home / "data/reports").exists() and not (hearth.home / "cache/certify/scratch").exists()


def test_bad_requests_are_errors_and_not_findings(hearth):
    assert "at least 1024" in hearth.fails("silicon", "certify", *target(ctx=512))
    assert "trained for" in hearth.fails("silicon", "bench", *target(ctx=65536))
    assert "no report yet" in hearth.fails("silicon", "report")


def test_the_page_holds_several_reports_as_data_and_needs_no_other_file(shared_hearth, sound):
    user, odd = shared_hearth, {**sound, "model": "</script><img src=x>"}
    (user.folder / "odd.json").write_text("\ufeff" + json.dumps(odd))
    (saved,) = (user.home / "data/reports").iterdir()
    user.run("silicon", "report", saved, "odd.json", "-o", "page.html")
    page = (user.folder / "page.html").read_text()
    data = re.search(r'type="application/json">(.*?)</script>', page)[1]
    assert json.loads(data) == [json.loads(saved.read_text()), odd]
    assert not re.search(r"<img|<link|src=|href=|innerHTML", page.replace(data, ""))
    assert re.search(r"A6 +passed +4096", user.run("silicon", "report").stdout)
    assert "is a report" in user.fails("silicon", "report", "-o", "odd.json")
    for content, complaint in ({**sound, "version": 2}, "later Hearth"), ([], "not a report"):
        (user.folder / "odd.json").write_text(json.dumps(content))
        assert complaint in user.fails("silicon", "report", "odd.json")
