"""The same suite, tests/contract/, on every engine and kind of model."""

import json
import re
import subprocess

import pytest
from support.build import BUILD
from support.models import model_path

REAL = ["q8_0", "q4_k_m", "openvino", "onnx"]


def run_contract(hearth, name, steps, seed=1, kv_type="f16", options=None):
    command = [BUILD / "tests/contract_suite", model_path(name), str(steps), str(seed), "cpu", kv_type]
    command += [json.dumps(options)] if options else []
    done = subprocess.run(command, cwd=hearth.folder, env=hearth.env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads((hearth.folder / "subject.json").read_text())
    token_ids = re.search("token ids: (.+)", done.stdout)[1]
    return {**found["profile"], **found["capabilities"], "output": done.stdout, "token_ids": token_ids}


@pytest.fixture(scope="module")
def smollm2_token_ids(shared_hearth):
    """The tiny model has SmolLM2's tokenizer."""
    return run_contract(shared_hearth, "tiny", steps=1)["token_ids"]


@pytest.mark.parametrize("name", REAL)
def test_real_model(hearth, name, smollm2_token_ids):
    found = run_contract(hearth, name, steps=8)
    assert found["can_append_tokens"]
    assert found["can_remove_tail"]
    assert found["can_restore_kv"] == (name != "onnx")
    assert found["token_ids"] == smollm2_token_ids


@pytest.mark.parametrize("name", [pytest.param("q8_0", marks=pytest.mark.long), "q4_k_m"])
def test_llamacpps_own_kernels_are_exact_only_on_a_grid(hearth, name):
    found = run_contract(hearth, name, steps=4, options={"own_kernels": False})
    assert found["grid"] > 1
    assert "OK ] answers_change_without_the_grid" in found["output"]


@pytest.mark.parametrize("name", ["tiny", "tiny_q4_k_m", "tiny_spm", "sliding", "recurrent", "hybrid"])
def test_kind_of_model(hearth, name):
    found = run_contract(hearth, name, steps=48)
    assert found["can_restore_kv"]
    assert found["can_remove_tail"] == (name not in ("recurrent", "hybrid"))


@pytest.mark.parametrize("kv_type", ["q8_0", "q4_0"])
def test_quantised_kv(hearth, kv_type):
    found = run_contract(hearth, "tiny", steps=24, kv_type=kv_type)
    assert found["kv_type"] == kv_type
    assert any("own runs" in line for line in found["known_limitations"]) == (kv_type == "q4_0")


@pytest.mark.long
@pytest.mark.parametrize("seed", [2, 3, 4])
@pytest.mark.parametrize("name", REAL)
def test_real_model_at_length(hearth, name, seed):
    assert run_contract(hearth, name, steps=40, seed=seed)["can_append_tokens"]
