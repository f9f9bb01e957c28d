"""A real GGUF model whose weights make its greedy output a fixed script, for what random weights never say.

A script's cue word anywhere in the prompt starts it, and a later script's cue wins. Its one attention head averages
the cues; after that each token picks the next. Without a cue it says "plain".
"""

import json
from pathlib import Path

import gguf
import numpy as np
from harness.random_model import Shape, add_architecture, add_tokenizer
from support.models import GENERATOR, cached, tokenizer_path

CONTEXT = 40960
END = "<|im_end|>"
CALL_END = "\n</tool_call>"


def call(name, *arguments):
    return [f'<tool_call>\n{{"name": "{name}", ', *arguments[:-1], arguments[-1] + CALL_END]


# name: (cue, tokens). A token has one successor, so no two scripts share one, and "endless" loops.
SCRIPTS = {
    "plain": (None, ["Hello, ", "plain ", "world.", END]),
    "endless": ("marathon", ["on and ", "on, ", "on and "]),
    "emoji": ("tiger", ["smile ", b"\xf0\x9f\x98", b"\x80 \xe6", b"\xbc\xa2 done", END]),
    "reasoning": ("owl", ["<think>", "Let me ", "ponder.", "</think>", "Forty-two.", END]),
    "call": ("umbrella", ["Checking. ", *call("weather", '"arguments": {"city": "Os', 'lo"}}'), END]),
    "untagged": ("walnut", ['{"name": "weather", "argu', 'ments": {"city": "Rome"}}' + CALL_END, END]),
    "undeclared": ("pirate", [*call("launch", '"arguments": {}}'), END]),
    "namespaced": ("compass", [*call("maps__locate", '"arguments": {"city": "Bern"}}'), END]),
    "custom": ("quilt", [*call("patch", '"arguments": {"input": "a\\nb"}}'), END]),
    "codex": ("eagle", [*call("exec_command", '"arguments": {"cmd": "cat note.txt"}}'), END]),
    "opencode": ("dolphin", [*call("bash", '"arguments": {"command": "cat note.txt"}}'), END]),
    "noted": ("volcano", ["The note ", "was read.", END]),
}
SHAPE = Shape("llama", layers=1, width=128, feed_forward=32, heads=1, kv_heads=1, context=CONTEXT)
FIRST_CUE_AXIS = 64


def cue(script):
    """A user's message that starts the script."""
    return f"The {SCRIPTS[script][0]} please"


def spelled(piece):
    """As a byte-level vocabulary spells it."""
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in visible]
    data = piece if isinstance(piece, bytes) else piece.encode()
    return "".join(chr(byte if byte in visible else 256 + hidden.index(byte)) for byte in data)


def write_tokenizer(folder):
    tokenizer = json.loads(tokenizer_path().read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    for _, pieces in SCRIPTS.values():
        for piece in pieces:
            vocabulary.setdefault(spelled(piece), len(vocabulary))
    for marker in "<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>":
        vocabulary[marker] = len(vocabulary)
        tokenizer["added_tokens"].append({"content": marker})
    config = json.loads(tokenizer_path().with_name("tokenizer_config.json").read_bytes())
    config["chat_template"] += "{# <think> #}"
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return vocabulary


def tensors_for(vocabulary):
    width, head, hidden = SHAPE.width, SHAPE.head_size, SHAPE.feed_forward
    embedding, output = np.zeros((2, len(vocabulary), width), np.float16)
    values, mixing = np.zeros((head, width), np.float32), np.zeros((width, head), np.float32)
    embedding[:, 0] = 1

    def give_axis(token, axis):
        embedding[token] = np.arange(width) == axis

    axes = iter(range(1, FIRST_CUE_AXIS))
    for number, (word, pieces) in enumerate(SCRIPTS.values()):
        tokens = [vocabulary[spelled(piece)] for piece in pieces]
        for token, successor in zip(tokens, tokens[1:], strict=False):
            give_axis(token, axis := next(axes))
            output[successor, axis] = 1000
        if word:
            give_axis(vocabulary[spelled(f" {word}")], axis := FIRST_CUE_AXIS + number)
            values[number, axis], mixing[axis, number] = 1, 0.1
        output[tokens[0], FIRST_CUE_AXIS + number if word else 0] = 10 * 1.5**number if word else 1e-4
    layer = {"attn_norm": np.ones(width), "ffn_norm": np.ones(width), "attn_v": values, "attn_output": mixing}
    layer |= {"attn_q": 0 * values, "attn_k": 0 * values, "ffn_down": np.zeros((width, hidden))}
    layer |= {"ffn_gate": np.zeros((hidden, width)), "ffn_up": np.zeros((hidden, width))}
    tensors = {f"blk.0.{name}": data.astype(np.float32) for name, data in layer.items()}
    return tensors | {"token_embd": embedding, "output": output, "output_norm": np.ones(width, np.float32)}


def write(folder):
    vocabulary = write_tokenizer(folder)
    writer = gguf.GGUFWriter(folder / "scripted.gguf", SHAPE.architecture)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    add_architecture(writer, SHAPE)
    add_tokenizer(writer, folder / "tokenizer.json", 0, sentencepiece=False)
    for name, data in tensors_for(vocabulary).items():
        writer.add_tensor(f"{name}.weight", data)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def scripted_model():
    return cached("scripted", (Path(__file__).read_bytes(), GENERATOR.read_bytes()), write) / "scripted.gguf"
