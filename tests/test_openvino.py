"""The OpenVINO engine's own paths and traps. The contract suite covers what all engines share."""

import json
import os
import sys

import numpy as np
import pytest
from support.engines import QUESTION, drive, edit_json, labelled, linked_copy, random_tokens, refusal, rewrite, run
from support.models import model_path

PREFIX, SUFFIX, OTHER = random_tokens(1, 40), random_tokens(2, 5), random_tokens(3, 3)
# Paged blocks hold 32 tokens, so the spans start and end inside blocks.
WAYS_TO_THE_SAME_PROMPT = [
    {"eval": PREFIX, "rows": 0},
    {"eval": SUFFIX, "label": "cold"},
    {"save": [0, 7]},
    {"save": [7, 40]},
    {"truncate": 40},
    {"eval": OTHER},
    {"truncate": 42},
    {"truncate": 40},
    {"eval": SUFFIX, "label": "rewound"},
    {"truncate": 40},
    {"eval": OTHER, "cancelled": True, "label": "cancel"},
    {"eval": SUFFIX, "label": "after cancel"},
    {"truncate": 7},
    {"eval": OTHER},
    {"load": [7, 40]},
    {"eval": SUFFIX, "label": "loaded over other tokens"},
    {"reopen": True},
    {"load": [0, 7]},
    {"load": [7, 40]},
    {"save": [0, 40]},
    {"eval": SUFFIX, "label": "restored"},
    {"load": [0, 40]},
    {"eval": SUFFIX, "label": "saved before it was set"},
    {"load": [0, 9], "label": "wrong size"},
    {"eval": QUESTION, "label": "question"},
]


def check_ways(outcomes):
    cold = outcomes["cold"]
    for way in "rewound", "after cancel", "loaded over other tokens", "restored", "saved before it was set":
        assert (outcomes[way]["rows"], outcomes[way]["length"]) == (cold["rows"], 45), way
    assert (outcomes["cancel"]["status"], outcomes["cancel"]["length"]) == ("cancelled", 40)
    assert (outcomes["wrong size"]["status"], outcomes["wrong size"]["length"]) == ("corrupt", 0)
    assert outcomes["question"]["rows"][0]["best"] == 504


def test_paged_attention(tmp_path):
    folder = linked_copy("openvino", tmp_path / "model")
    edit_json(folder / "generation_config.json", {"max_length": 20, "max_new_tokens": 1})
    answer = [{"eval": [504, 3575, 282, 4649, 314], "rows": 4, "label": "rows"}]
    steps = WAYS_TO_THE_SAME_PROMPT + answer
    # Properties cannot bring the u8 KV cache back, which is requantized as it grows.
    result = run(tmp_path, folder, steps, device="cpu", options={"properties": {"KV_CACHE_PRECISION": "u8"}})
    outcomes = labelled(result, steps)
    check_ways(outcomes)
    assert [row["best"] for row in outcomes["rows"]["rows"]] == [282, 4649, 314, 7042]
    arithmetic = json.loads(result["arithmetic"])
    assert (arithmetic["attention"], arithmetic["KV_CACHE_PRECISION"]) == ("paged", "f16")
    assert result["limitations"] == [] and result["max_rows"] > 1
    assert {"openvino_model.bin", "tokenizer.json"} <= {os.path.basename(file) for file in result["files"]}


def test_stateful_attention_fresh_and_from_the_compiled_cache(tmp_path):
    """This is the path that a GPU takes."""
    job = {"device": "cpu", "options": {"attention": "stateful"}}
    fresh = labelled(run(tmp_path, model_path("openvino"), WAYS_TO_THE_SAME_PROMPT, **job), WAYS_TO_THE_SAME_PROMPT)
    check_ways(fresh)
    [blob] = (tmp_path / "cache" / "compiled").iterdir()
    written = blob.stat().st_ino
    imported = run(tmp_path, model_path("openvino"), WAYS_TO_THE_SAME_PROMPT[:2], **job)
    assert imported["steps"][1]["rows"] == fresh["cold"]["rows"]
    assert blob.stat().st_ino == written


def recurrent_model(folder, extra_input=None):
    """A tiny decoder without attention, whose one state is the sum of its tokens' embeddings."""
    sys.path.append(os.environ["OPENVINO_ROOT"])
    import openvino as ov
    import openvino.opset13 as op
    from openvino.op.util import Variable, VariableInfo

    rng = np.random.default_rng(0)
    ids = op.parameter([1, -1], np.int64, name="input_ids")
    inputs = [ids] + ([op.parameter([1], np.int64, name=extra_input)] if extra_input else [])
    info = VariableInfo()
    info.data_shape, info.data_type, info.variable_id = ov.PartialShape([1, 1, 4]), ov.Type.f32, "sum"
    variable = Variable(info)
    table = op.constant(rng.normal(size=(49152, 4)).astype(np.float32))
    before = op.read_value(op.constant(np.zeros((1, 1, 4), np.float32)), variable)
    total = op.add(before, op.reduce_sum(op.gather(table, ids, 0), [1], keep_dims=True))
    logits = op.matmul(total, table, False, True)
    logits.output(0).set_names({"logits"})
    model = ov.Model([op.result(logits)], [op.assign(total, variable)], inputs)
    linked_copy("openvino", folder)
    for file in folder.glob("openvino_model.*"):
        file.unlink()
    ov.save_model(model, folder / "openvino_model.xml", compress_to_fp16=False)
    return folder


def test_an_automatic_attempt_falls_back_and_says_so_but_an_explicit_one_fails(tmp_path):
    folder = recurrent_model(tmp_path / "model")
    steps = [{"eval": PREFIX}, {"truncate": 20}, {"eval": PREFIX}]
    result = run(tmp_path, folder, steps, device="cpu")
    assert result["limitations"][0].startswith("Fell back from paged attention on CPU")
    assert result["appends"] and not result["rewinds"] and not result["saves"]
    assert result["steps"][1]["length"] == 0 and result["steps"][2] == result["steps"][0]
    assert "paged attention on CPU" in refusal(tmp_path, folder, options={"attention": "paged"}, steps=[])


def test_the_compiled_cache_is_checked_and_bounded(tmp_path):
    folder, compiled = recurrent_model(tmp_path / "model"), tmp_path / "cache" / "compiled"

    def logits():
        return run(tmp_path, folder, [{"eval": PREFIX}], device="cpu", options={"attention": "stateful"})["steps"]

    first = logits()
    [blob] = compiled.iterdir()
    rewrite(blob, lambda data: data[:2000] + bytes(700_000) + data[702_000:])
    assert logits() == first
    for old in range(5):
        (compiled / f"{old}.blob").touch()
    rewrite(folder / "openvino_model.bin", lambda data: bytes(700_000) + data[700_000:])
    assert logits() != first
    assert len(list(compiled.iterdir())) == 4


def test_what_is_not_a_stateful_text_decoder_is_refused(tmp_path):
    assert "pixel_values" in refusal(tmp_path, recurrent_model(tmp_path / "images", "pixel_values"), steps=[])
    folder = linked_copy("openvino", tmp_path / "stateless")
    rewrite(folder / "openvino_model.xml", lambda xml: xml.replace(b'type="ReadValue"', b'type="Parameter"'))
    assert "text-generation-with-past" in refusal(tmp_path, folder)


@pytest.mark.parametrize(
    ("device", "attention", "said"),
    [("NPU", "paged", "unsupported: paged"), ("cpu", "sparse", "unsupported: sparse"), ("GPU.9", "auto", "not_found")],
)
def test_refusals_come_before_any_compiling(tmp_path, device, attention, said):
    options = {"attention": attention}
    assert refusal(tmp_path, model_path("openvino"), device=device, options=options, steps=[]).startswith(said)


def test_describe(tmp_path):
    described = drive(tmp_path, describe="openvino")
    assert described["version"].startswith("20")
    assert any(device["name"] == "CPU" and device["class"] == "cpu" for device in described["devices"])
