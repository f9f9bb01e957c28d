"""model build, with the real converters. The real test models are its work too."""

import hashlib
import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from support.build import ROOT
from support.models import BUILT, RECIPES, REPOSITORY, REVISION, model_path, tokenizer_path

WIDTH, VOCABULARY = 64, 49152
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_attention_heads": 1,
    "num_hidden_layers": 1,
    "max_position_embeddings": 512,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": True,
    "vocab_size": VOCABULARY,
}


def write_safetensors(path, count=None):
    shapes = {"embed_tokens": (VOCABULARY, WIDTH), "norm": (WIDTH,)}
    shapes |= {f"layers.0.{name}_layernorm": (WIDTH,) for name in ("input", "post_attention")}
    shapes |= {f"layers.0.self_attn.{name}_proj": (WIDTH, WIDTH) for name in "qkvo"}
    shapes |= {f"layers.0.mlp.{name}_proj": (WIDTH, WIDTH) for name in ("gate", "up", "down")}
    header, data = {}, b""
    for name, shape in list(shapes.items())[:count]:
        values = np.random.default_rng(len(data)).normal(0, 0.1, shape).astype(np.float16).tobytes()
        offsets = [len(data), len(data) + len(values)]
        header[f"model.{name}.weight"] = {"dtype": "F16", "shape": shape, "data_offsets": offsets}
        data += values
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


@pytest.fixture
def source(hearth):
    folder = hearth.folder / "My Model $(x)"
    shutil.copytree(tokenizer_path().parent, folder)
    (folder / "config.json").write_text(json.dumps(CONFIG, indent=1).replace("\n", "\r\n"), encoding="utf-8-sig")
    write_safetensors(folder / "model.safetensors")
    return folder


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("name", BUILT)
def test_the_record_says_what_made_the_model(name):
    path = model_path(name)
    files = path if path.is_dir() else path.parent
    record = json.loads((files.parent / "record.json").read_text())
    assert (record["format"], record["weights"], record["licence"]) == (*BUILT[name], "apache-2.0")
    assert (record["source"]["repository"], record["source"]["revision"]) == (REPOSITORY, REVISION)
    assert "model.safetensors" in [file["name"] for file in record["source"]["files"]]
    pins = dict(line.split("==") for line in (RECIPES / f"{record['format']}.pins").read_text().split())
    assert record["tools"].items() >= pins.items()
    assert {file["name"]: file["sha256"] for file in record["files"]} == {f.name: digest(f) for f in files.iterdir()}
    assert sum(file["bytes"] for file in record["files"]) < 150e6  # the source has 269 MB


def test_recipes_and_engines_pin_the_same_versions():
    def pins(folder):
        lines = [line for file in folder.glob("*.pins") for line in file.read_text().split() if "==" in line]
        return dict(line.split("==") for line in lines)

    recipes, engines = pins(RECIPES), pins(ROOT / "tools/setup")
    for name in ("llama-cpp-python", "openvino", "openvino-tokenizers", "onnxruntime-genai"):
        assert recipes[name] == engines.get(name, recipes[name])


def test_a_folder_is_built(hearth, source):
    built = hearth.json("model", "build", source.name, "--name", "mine")
    assert built["id"] == "mine:gguf:q4_0"
    assert built["bytes"] < (source / "model.safetensors").stat().st_size
    assert [entry.name for entry in Path(built["path"]).parents[2].iterdir()] == ["gguf-q4_0"]


@pytest.mark.long
@pytest.mark.parametrize("model_format", ["gguf", "openvino", "onnx"])
def test_two_builds_give_the_same_bytes(hearth, source, model_format):
    def build(home):
        return hearth.json("model", "build", source, "--format", model_format, env={"HEARTH_HOME": str(home)})

    assert build(hearth.folder / "one")["record"] == build(hearth.folder / "two")["record"]


def test_a_models_own_code_never_runs(hearth, source):
    """llama.cpp's converter trusts remote code for this architecture's tokenizer."""
    witness = hearth.folder / "ran"
    write_safetensors(source / "model.safetensors", count=1)
    (source / "own.py").write_text(f"open({str(witness)!r}, 'w')\n")
    (source / "config.json").write_text(json.dumps({**CONFIG, "architectures": ["QWenLMHeadModel"]}))
    (source / "tokenizer_config.json").write_text(json.dumps({"auto_map": {"AutoTokenizer": ["own.Own", None]}}))
    assert "the conversion failed" in hearth.fails("model", "build", source)
    assert not witness.exists()
    assert hearth.json("model", "list") == {"models": []}


def test_what_cannot_be_built_is_refused_before_any_tool_runs(hearth, source):
    assert "gguf, openvino or onnx" in hearth.fails("model", "build", source, "--format", "mlx")
    assert "it makes int4" in hearth.fails("model", "build", source, "--format", "onnx", "--weights", "q8_0")
    assert "cannot be a model's name" in hearth.fails("model", "build", source, "--name", "../up")
    assert "not a folder" in hearth.fails("model", "build", "./absent")
    (source / "model.safetensors").rename(source / "pytorch_model.bin")
    assert "no .safetensors" in hearth.fails("model", "build", source)
