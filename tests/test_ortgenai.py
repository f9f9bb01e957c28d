"""The ONNX Runtime GenAI engine's own paths and traps. The contract suite covers what all engines share."""

import struct

import pytest
from support.engines import ANSWER, QUESTION, drive, edit_json, labelled, linked_copy, refusal, rewrite, run
from support.faults import EngineFaults
from support.models import model_path

OPTIONS = "model.decoder.session_options"
PAD = 2


def best(outcome):
    return outcome["rows"][-1]["best"]


def answering():
    return [{"eval": QUESTION}] + [{"eval": [token]} for token in ANSWER]


def configured(tmp_path, changes):
    folder = linked_copy("onnx", tmp_path / "model")
    edit_json(folder / "genai_config.json", changes)
    return folder


def test_telemetry_is_off_whatever_the_environment_says(tmp_path):
    described = drive(tmp_path, describe="ortgenai", env={"ORT_DISABLE_TELEMETRY": "0"})
    assert described["telemetry_off"] == "1"
    assert described["providers"][0] == "CPU" and described["devices"][0]["name"] == "cpu"


def test_rewinds_and_cancels(tmp_path):
    steps = [
        {"eval": QUESTION[:8], "rows": 0},
        {"eval": QUESTION[8:], "label": "cold"},
        {"eval": ANSWER},
        {"truncate": 8},
        {"eval": ANSWER, "cancelled": True, "label": "cancel"},
        {"eval": QUESTION[8:], "label": "rewound"},
        {"truncate": 0},
        {"eval": QUESTION[:8], "rows": 0},
        {"eval": QUESTION[8:], "label": "emptied"},
    ]
    result = run(tmp_path, model_path("onnx"), steps)
    outcomes = labelled(result, steps)
    assert outcomes["cold"] == outcomes["rewound"] == outcomes["emptied"]
    assert (outcomes["cancel"]["status"], outcomes["cancel"]["length"]) == ("cancelled", 8)
    assert result["appends"] and result["rewinds"] and not result["saves"]
    assert outcomes["cold"]["kv_bytes"] == 256 * result["kv_bytes_per_token"]
    assert any(file.endswith("model.onnx.data") for file in result["files"])


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Protocol buffers, from pairs of a field number and an integer, text or bytes."""
    encoded = b""
    for number, value in fields:
        data = value.encode() if isinstance(value, str) else value
        is_integer = isinstance(data, int)
        encoded += (
            varint(number << 3) + varint(data) if is_integer else varint(number << 3 | 2) + varint(len(data)) + data
        )
    return encoded


def echoing_graph():
    """An ONNX model with logits for every position, whose best token is the one that it was given there."""
    float32, int64 = 1, 7

    def port(name, element, *width):
        shape = message((1, message((2, "batch"))), (1, message((2, "length"))), *((1, message((1, n))) for n in width))
        return message((1, name), (2, message((1, message((1, element), (2, shape))))))

    graph = message(
        (1, message((1, "input_ids"), (1, "depth"), (1, "values"), (2, "logits"), (4, "OneHot"))),
        (5, message((2, int64), (8, "depth"), (9, struct.pack("<q", 49152)))),
        (5, message((1, 2), (2, float32), (8, "values"), (9, struct.pack("<2f", 0, 1)))),
        (11, port("input_ids", int64)),
        (12, port("logits", float32, 49152)),
    )
    return message((1, 8), (8, message((2, 17))), (7, graph))


def test_an_append_that_ends_in_the_pad_token_gets_its_own_logits(tmp_path):
    """Left to itself, the runtime gives an earlier position's wherever the head was not pruned."""
    folder = linked_copy("onnx", tmp_path / "model")
    rewrite(folder / "model.onnx", lambda _: echoing_graph())
    result = run(tmp_path, folder, [{"eval": [7, 8, PAD]}, {"eval": [9, PAD]}, {"eval": [PAD, 10]}])
    assert [best(step) for step in result["steps"]] == [PAD, PAD, 10]


def test_chat_only_gives_the_same_answer_whatever_the_folders_search_settings(tmp_path):
    """Providers that take a single append go this way. The context is exactly full at the end."""
    search = {"max_length": 10, "min_length": 9, "num_beams": 3, "do_sample": True, "no_repeat_ngram_size": 1}
    folder = configured(tmp_path, {f"search.{key}": value for key, value in search.items()})
    steps = [*answering(), {"eval": [198]}, {"eval": [1]}, {"truncate": 5}]
    appended = run(tmp_path, folder, steps, context=26)
    chat = run(tmp_path, folder, steps, context=26, options={"chat_only": True})
    assert [best(step) for step in chat["steps"][:8]] == ANSWER
    assert [step["rows"] for step in chat["steps"][:8]] == [step["rows"] for step in appended["steps"][:8]]
    assert [best(step) for step in chat["steps"][8:10]] == [best(step) for step in appended["steps"][8:10]]
    assert (chat["steps"][10]["status"], chat["steps"][11]["length"], chat["batch_size"]) == ("ok", 0, 26)
    assert not chat["appends"] and chat["limitations"][0].startswith("Chat only")


@pytest.mark.parametrize(
    ("fault", "number", "appends", "rewinds"),
    [
        ("none", 0, True, True),
        ("eval.fail", 2, False, False),
        ("truncate.empties", 1, True, False),
        ("truncate.idles", 1, True, False),
        ("eval.wavers", 1, True, False),
    ],
)
def test_the_trial_that_makes_a_provider_chat_only(hearth, tmp_path, fault, number, appends, rewinds):
    """No such provider runs on a plain CPU, so the faults go around llama.cpp."""
    EngineFaults(hearth).break_from(fault, number)
    env = {name: hearth.env[name] for name in ("HEARTH_ENGINES", "FAULT_ENGINE")}
    assert run(tmp_path, model_path("tiny"), [], env=env, device="cpu", trial=True)["trial"] == [appends, rewinds]


def test_a_windowed_cache_is_not_rewound(tmp_path):
    window = {"window_size": 128, "slide_inputs": False, "slide_key_value_cache": False}
    result = run(
        tmp_path, configured(tmp_path, {"model.decoder.sliding_window": window}), [*answering()[:2], {"truncate": 5}]
    )
    assert result["appends"] and not result["rewinds"] and "cannot be rewound" in result["limitations"][0]
    assert best(result["steps"][1]) == ANSWER[1] and result["steps"][2]["length"] == 0


def test_the_openvino_provider_runs_where_it_offers_this_cpu(tmp_path):
    """Its plugin takes only Intel processors; the onnxruntime-openvino wheel, under ORTGENAI_ROOT, takes any."""
    devices = drive(tmp_path, describe="ortgenai")["devices"]
    if not any(device["name"] in ("openvino", "openvino:cpu") for device in devices):
        assert "only Intel processors" in refusal(tmp_path, model_path("onnx"), device="openvino", steps=[])
        pytest.skip("the OpenVINO plugin offers no device here")
    result = run(tmp_path, model_path("onnx"), answering()[:4], device="openvino")
    assert result["provider"] == "OpenVINO" and [best(step) for step in result["steps"]] == ANSWER[:4]
    assert result["rewinds"] != any(note.startswith("Chat only") for note in result["limitations"])


@pytest.mark.parametrize(("device", "cure"), [("dml", "Windows"), ("QNN", "Snapdragon"), ("abacus", "from: cpu")])
def test_an_absent_provider_is_an_error_with_a_cure(tmp_path, device, cure):
    said = refusal(tmp_path, model_path("onnx"), device=device, steps=[])
    assert said.startswith("not_found") and cure in said


def test_a_model_built_for_an_absent_provider_runs_elsewhere_only_when_asked(tmp_path):
    folder = configured(tmp_path, {f"{OPTIONS}.provider_options": [{"dml": {}}]})
    assert "which this model was built for" in refusal(tmp_path, folder, steps=[])
    assert best(run(tmp_path, folder, answering()[:1], device="cpu")["steps"][0]) == ANSWER[0]


def test_a_bad_provider_library_is_an_error_and_no_crash(tmp_path):
    (tmp_path / "libnone.so").write_text("not a library")
    for library, said in (tmp_path / "libnone.so", "libnone.so"), ("libnone.so", "absolute"):
        assert said in refusal(tmp_path, model_path("onnx"), options={"provider_library": str(library)}, steps=[])


@pytest.mark.parametrize(
    ("key", "value", "named"),
    [
        ("custom_ops_library", "ops", "custom_ops_library"),
        ("enable_profiling", "trace", "enable_profiling"),
        ("provider_options", [{"QNN": {"backend_path": "libQnnHtp.so"}}], "backend_path"),
        ("provider_options", [{"VitisAI": {"helper": "/opt/helper"}}], "helper"),
    ],
)
def test_a_folder_cannot_load_code_or_name_files(tmp_path, key, value, named):
    said = refusal(tmp_path, configured(tmp_path, {f"{OPTIONS}.{key}": value}), steps=[])
    assert said.startswith("denied") and named in said and "trust_folder" in said


def test_a_trusted_folder_may_name_a_library(tmp_path):
    folder = configured(tmp_path, {f"{OPTIONS}.custom_ops_library": "libabsent_ops.so"})
    said = refusal(tmp_path, folder, options={"trust_folder": True}, steps=[])
    assert said.startswith("engine_failed") and "libabsent_ops.so" in said


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text.replace(b'"filename"', b'"session_options": {}, "filename"'), "duplicate"),
        (lambda text: b"\xef\xbb\xbf" + text, "byte order mark"),
        (lambda text: text.replace(b'"model.onnx"', b'"../model.onnx"'), "outside its folder"),
        (lambda text: text.replace(b'"attention_mask":', b'"block_table":'), "paged attention"),
    ],
)
def test_a_config_that_cannot_be_run_is_refused_by_cause(tmp_path, change, said):
    folder = linked_copy("onnx", tmp_path / "model")
    rewrite(folder / "genai_config.json", change)
    assert said in refusal(tmp_path, folder)


@pytest.mark.parametrize("root", ["/nonexistent", "."])
def test_a_missing_runtime_is_named(tmp_path, root):
    said = refusal(tmp_path, model_path("onnx"), env={"ORTGENAI_ROOT": root}, steps=[])
    assert said.startswith("not_found") and "ORTGENAI_ROOT" in said
