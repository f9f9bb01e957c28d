"""What OpenVINO and ONNX folders share: their facts, their refusals and their tokenizer."""

import json
import random

import pytest
from support.build import ROOT
from support.engines import cut_off, drive, edit_json, linked_copy, refusal, rewrite
from support.models import model_path
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

CONTROL, ADDED, END, STRIPS_RIGHT = 1, 2, 4, 16
both_formats = pytest.mark.parametrize("name", ["openvino", "onnx"])


@pytest.mark.parametrize(("name", "kv_element"), [("openvino", 2), ("onnx", 4)])
def test_facts(tmp_path, name, kv_element):
    facts = drive(tmp_path, model_path(name))
    assert (facts["family"], facts["weights"], facts["trained_context"]) == ("llama", "int4", 8192)
    assert facts["parameters"] == 134_515_008
    assert facts["kv_bytes_per_token"] == 2 * 30 * 3 * 64 * kv_element
    assert facts["kv_type"] == f"f{8 * kv_element}"


@both_formats
def test_the_trained_context_is_the_ceiling(tmp_path, name):
    folder = linked_copy(name, tmp_path / "model")
    edit_json(folder / "config.json", {"max_position_embeddings": 2048})
    assert drive(tmp_path, folder)["trained_context"] == 2048


@both_formats
def test_a_vision_language_model_is_refused_by_cause(tmp_path, name):
    folder = linked_copy(name, tmp_path / "model")
    edit_json(folder / "config.json", {"vision_config.hidden_size": 768})
    assert "vision-language" in refusal(tmp_path, folder)


def test_a_vision_language_layout_is_refused_by_cause(tmp_path):
    ir = linked_copy("openvino", tmp_path / "ir")
    (ir / "openvino_model.xml").rename(ir / "openvino_language_model.xml")
    onnx = linked_copy("onnx", tmp_path / "onnx")
    edit_json(onnx / "genai_config.json", {"model.vision.filename": "vision.onnx"})
    assert "vision-language" in refusal(tmp_path, ir)
    assert "vision-language" in refusal(tmp_path, onnx)


@pytest.mark.parametrize("damage", [cut_off, lambda file: file.unlink()], ids=["cut", "absent"])
@pytest.mark.parametrize(
    ("name", "file"),
    [
        *(("openvino", file) for file in ["openvino_model.xml", "openvino_model.bin", "config.json", "tokenizer.json"]),
        *(("onnx", file) for file in ["model.onnx", "model.onnx.data", "genai_config.json", "tokenizer.json"]),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, file, damage):
    folder = linked_copy(name, tmp_path / "model")
    damage(folder / file)
    said = refusal(tmp_path, folder, steps=[])
    assert said.startswith("bad_model") and file in said and ";" in said


@pytest.mark.parametrize(("name", "file"), [("openvino", "openvino_model.xml"), ("onnx", "model.onnx")])
def test_a_file_in_place_of_its_folder(tmp_path, name, file):
    assert "name the folder" in refusal(tmp_path, model_path(name) / file)


@both_formats
def test_options_are_checked(tmp_path, name):
    assert '"speed"' in refusal(tmp_path, model_path(name), options={"speed": "high"}, steps=[])
    assert refusal(tmp_path, model_path(name), kv_type="q8_0").startswith("unsupported")


def test_files_as_an_editor_saves_them(tmp_path):
    folder = linked_copy("openvino", tmp_path / "a model, é")
    for file in "config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja":
        rewrite(folder / file, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    assert drive(tmp_path, folder, texts=["x = 1"]) == drive(tmp_path, model_path("openvino"), texts=["x = 1"])


PIECES = [
    *["a", "foo", " bar", "Hello", "_", "(", "){", "//", "<|", "|>", "<", "+=", "...", "'s", "'S", "'ll", "n't"],
    *[" ", "  ", "    ", "\n", "\n\n", "\r\n", "\t", "\x0b", "\x85", "\xa0", "\u180e", "\u2003", "\u2581", "\ufeff"],
    *[
        "1",
        "23",
        "4567.8",
        "²",
        "½",
        "\u0663",
        "é",
        "e\u0301",
        "ß",
        "İ",
        "中文",
        "😀",
        "\0",
        "\x04",
        "<think>",
        "<pad2>",
    ],
]
SOURCE = (ROOT / "include" / "hearth.h").read_text()


def texts(seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(PIECES, k=rng.randint(1, 6))) for _ in range(1500)] + [SOURCE, " " * 3000, "ab" * 3000]


def test_ids_equal_the_reference_tokenizer(tmp_path):
    """Both runtimes' own tokenizers fail this, on a digit after white space."""
    reference = Tokenizer.from_file(str(model_path("onnx") / "tokenizer.json"))
    samples = texts(1)
    result = drive(tmp_path, model_path("onnx"), texts=samples)
    assert result["ids"] == [reference.encode(text).ids for text in samples]
    # This vocabulary has no token for the byte 4.
    assert result["texts"] == [text.replace("\x04", "") for text in samples]
    assert result["flags"]["<|im_end|>"] == CONTROL | END and result["flags"]["<|im_start|>"] == CONTROL
    assert not result["adds_bos"] and "<|im_start|>" in result["template"]


WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BYTES = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
MARK_SPACES = normalizers.Replace(" ", "▁")
FAMILIES = {
    "llama3": (None, [pre_tokenizers.Split(Regex(WORDS), "isolated"), BYTES]),
    "phi4": (None, [pre_tokenizers.Split(Regex(WORDS), "removed", invert=True), BYTES]),
    "falcon": (
        None,
        [
            pre_tokenizers.Punctuation("contiguous"),
            pre_tokenizers.ByteLevel(add_prefix_space=False),
            pre_tokenizers.Digits(),
            pre_tokenizers.Split(Regex("[0-9][0-9][0-9]"), "isolated"),
        ],
    ),
    "llama2": (normalizers.Sequence([normalizers.Prepend("▁"), MARK_SPACES]), []),
    "gemma": (MARK_SPACES, [pre_tokenizers.Split(" ", "merged_with_previous")]),
    "metaspace": (None, [pre_tokenizers.Metaspace(prepend_scheme="never")]),
}


def trained(family, folder):
    """A small tokenizer with that family's steps, saved into the folder."""
    normalizer, steps = FAMILIES[family]
    by_bytes = family in ("llama3", "phi4", "falcon")
    tokenizer = Tokenizer(models.BPE(byte_fallback=not by_bytes, ignore_merges=family == "llama3"))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    alphabet = pre_tokenizers.ByteLevel.alphabet() if by_bytes else []
    trainer = trainers.BpeTrainer(
        vocab_size=900, show_progress=False, initial_alphabet=alphabet, limit_alphabet=256 if by_bytes else 70
    )
    tokenizer.train_from_iterator([SOURCE.splitlines(), [text for text in texts(2)[:300] if "\0" not in text]], trainer)
    document = json.loads(tokenizer.to_str())
    vocab = document["model"]["vocab"]
    if not by_bytes:
        vocab.update({f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)})
    tokenizer = Tokenizer.from_str(json.dumps(document))
    tokenizer.add_special_tokens(["<s>", AddedToken("</s>", rstrip=True)])
    tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ["<think>", "<pad2>", "<|fim_prefix|>"]])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", tokenizer.token_to_id("<s>"))])
    tokenizer.save(str(folder / "tokenizer.json"))
    return tokenizer


@pytest.mark.parametrize("family", FAMILIES)
def test_other_families_of_tokenizer(tmp_path, family):
    reference = trained(family, tmp_path)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"eos_token": {"content": "</s>"}}))
    samples = texts(3)
    result = drive(tmp_path, tmp_path, texts=samples)
    for text, ids in zip(samples, result["ids"], strict=True):
        assert ids == reference.encode(text, add_special_tokens=False).ids, ascii(text)
    assert result["texts"][-3].removeprefix(" ") == SOURCE
    assert result["adds_bos"] and result["template"] is None
    special = [reference.token_to_id(text) for text in ("<s>", "</s>", "<|fim_prefix|>")]
    assert [result["bos"], result["eos"], result["fim_prefix"]] == special
    flags = [result["flags"][text] for text in ("</s>", "<think>", "<|fim_prefix|>")]
    assert flags == [CONTROL | END | STRIPS_RIGHT, ADDED, CONTROL]


@pytest.mark.parametrize(
    ("change", "named"), [({"model.type": "Unigram"}, "Unigram"), ({"normalizer": {"type": "NFKC"}}, "NFKC")]
)
def test_an_unknown_tokenizer_step_is_refused(tmp_path, change, named):
    trained("llama3", tmp_path)
    edit_json(tmp_path / "tokenizer.json", change)
    assert named in refusal(tmp_path, tmp_path, texts=[])
