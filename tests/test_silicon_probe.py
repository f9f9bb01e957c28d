"""silicon probe, on this machine and on system trees of others."""

import os
import platform
import re

import pytest
from support.build import BUILD
from support.machines import write_machine

EXPECTED = {
    "core-ultra": (
        ("Intel(R) Core(TM) Ultra 7 155H", 16, 22, "avx_vnni"),
        [("gpu", "i915", True), ("npu", "intel_vpu", True), ("gpu", None, False)],
        ["intel-arc", "core-ultra-npu"],
    ),
    "ryzen-ai": (
        ("AMD Ryzen AI 9 HX 370 w/ Radeon 890M", 12, 24, "avx512_vnni"),
        [("gpu", "amdgpu", True), ("npu", "amdxdna", True)],
        ["ryzen-ai-gpu", "ryzen-ai-npu"],
    ),
    "snapdragon": (
        ("Qualcomm Oryon", 12, 12, "i8mm"),
        [("npu", "qcom_q6v5_pas", True), ("gpu", "adreno", True)],
        ["snapdragon-x", "snapdragon-x-npu"],
    ),
    "jetson": (("Cortex-A78AE", 12, 12, "asimddp"), [("npu", "nvdla", True), ("gpu", "gk20a", True)], ["jetson-orin"]),
    "rk3588": (
        ("4 x Cortex-A55 + 4 x Cortex-A76", 8, 8, "asimddp"),
        [("gpu", "panthor", True), ("npu", "rocket", True)],
        ["rk3588"],
    ),
}


def with_engines(hearth, **modules):
    folder = hearth.folder / "engines"
    folder.mkdir()
    for name, module in modules.items():
        (folder / f"{name}.so").symlink_to(BUILD / module)
    hearth.env["HEARTH_ENGINES"] = str(folder)


def test_this_machine(hearth):
    probe = hearth.json("silicon", "probe")
    assert (probe["os"], probe["arch"]) == ("linux", platform.machine())
    assert probe["devices"][0]["threads"] == os.cpu_count()
    assert 0 < probe["memory"]["usable_bytes"] <= probe["memory"]["total_bytes"]
    runtimes = {runtime["backend"]: runtime for runtime in probe["runtimes"]}
    formats = {name: runtime["model_formats"] for name, runtime in runtimes.items() if runtime["available"]}
    assert formats == {"llamacpp": ["gguf"], "openvino": ["openvino"], "ortgenai": ["onnx"]}
    assert all("cpu" in [device["class"] for device in runtime["devices"]] for runtime in runtimes.values())
    assert runtimes["ortgenai"]["capabilities"]["can_restore_kv"] is False
    assert runtimes["llamacpp"]["capabilities"]["can_restore_kv"] is None


@pytest.mark.parametrize("name", EXPECTED)
def test_another_machine(hearth, name):
    with_engines(hearth)
    probe = hearth.json("silicon", "probe", "--root", write_machine(name, hearth.folder / "root"))
    cpu, *others = probe["devices"]
    found_cpu = (cpu["name"], cpu["cores"], cpu["threads"], cpu["instruction_sets"][-1])
    found_others = [(device["class"], device["driver"], device["unified"]) for device in others]
    assert (found_cpu, found_others, [profile["id"] for profile in probe["profiles"]]) == EXPECTED[name]
    assert "sme" not in cpu["instruction_sets"]
    assert all(
        profile["arch"] == probe["arch"] and "Untested" in profile["warnings"][0] for profile in probe["profiles"]
    )
    assert probe["memory"]["usable_bytes"] == 8 << 30
    assert (probe["swap"]["zram"] is not None) == (name == "jetson")


def test_the_table_says_why_a_device_is_unsupported(hearth):
    with_engines(hearth)
    table = hearth.run("silicon", "probe", "--root", write_machine("core-ultra", hearth.folder / "root")).stdout
    assert re.search(r"npu +Intel NPU 8086:7d1d +intel_vpu 1.0.0", table)
    assert re.search(r"Intel GPU 8086:56a0 +no kernel driver", table)
    assert re.search(r"Intel NPU 8086:7d1d +no installed engine", table)
    assert re.search(r"intel-arc +untested", table)


def test_what_is_not_reported_is_null(hearth):
    with_engines(hearth)
    probe = hearth.json("silicon", "probe", "--root", hearth.folder)
    assert [probe["devices"][0][key] for key in ("name", "cores", "threads", "memory_bytes")] == [None] * 4
    assert "not a folder" in hearth.fails("silicon", "probe", "--root", "absent")


def test_a_crashing_driver_and_a_missing_engine_are_one_line_each(hearth):
    with_engines(hearth, llamacpp="lib/hearth/engines/llamacpp.so", openvino="tests/probe/crashing_engine.so")
    probe = hearth.json("silicon", "probe")
    assert [runtime["available"] for runtime in probe["runtimes"]] == [True, False, False]
    reasons = {entry["what"]: entry["reason"] for entry in probe["unsupported"]}
    assert "crashed" in reasons["openvino"]
    assert "ortgenai" in reasons["ortgenai"]
