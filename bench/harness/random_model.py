"""Writes GGUF models with seeded random weights: tiny ones for tests, and real models' shapes for speed.

    python bench/harness/random_model.py SHAPE WEIGHTS TOKENIZER_JSON OUTPUT

They are fair for speed and for bitwise equality, and say nothing of quality. Only numpy and gguf are needed.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

Type = gguf.GGMLQuantizationType


@dataclass(frozen=True)
class Shape:
    architecture: str
    layers: int
    width: int
    feed_forward: int
    heads: int
    kv_heads: int
    head_size: int = 64
    vocabulary: int = 0  # 0 takes the tokenizer's
    context: int = 8192
    rope_base: float = 1e5
    tied: bool = False  # the output head is the embedding


TINY = Shape("llama", 2, 128, 256, 4, 2)
SHAPES = {
    "tiny": TINY,
    "tiny-wide": replace(TINY, width=256),  # K-quants need rows of 256
    "tiny-sliding": replace(TINY, architecture="gemma2", tied=True),
    "tiny-recurrent": replace(TINY, architecture="mamba", feed_forward=0, heads=0, kv_heads=0),
    "tiny-hybrid": replace(TINY, architecture="lfm2", heads=2, kv_heads=1),
    "qwen2.5-0.5b": Shape("qwen2", 24, 896, 4864, 14, 2, 64, 151936, 32768, 1e6, tied=True),
    "qwen2.5-1.5b": Shape("qwen2", 28, 1536, 8960, 12, 2, 128, 151936, 32768, 1e6, tied=True),
    "qwen2.5-7b": Shape("qwen2", 28, 3584, 18944, 28, 4, 128, 152064, 131072, 1e6),
    "llama-3.2-1b": Shape("llama", 16, 2048, 8192, 32, 8, 64, 128256, 131072, 5e5, tied=True),
    "llama-3.2-3b": Shape("llama", 28, 3072, 8192, 24, 8, 128, 128256, 131072, 5e5, tied=True),
}
WEIGHTS = ("q4_0", "q8_0", "q4_k_m")
SLIDING_WINDOW = 32
CONVOLUTION, STATE_SIZE, TIME_STEP_RANK = 4, 16, 32
CHATML = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    mean: float = 0.0
    spread: float = 0.1
    quantised: bool = False


def matrix(name: str, rows: int, columns: int, gain: float = 1.0) -> Tensor:
    return Tensor(f"{name}.weight", (rows, columns), spread=gain / columns**0.5, quantised=True)


def norm(name: str, size: int) -> Tensor:
    return Tensor(f"{name}.weight", (size,), mean=1.0)


def attention_tensors(shape: Shape) -> Iterator[Tensor]:
    queries, keys = shape.heads * shape.head_size, shape.kv_heads * shape.head_size
    # Sharp attention, so that the output depends on single earlier tokens and not on their average.
    for name, rows, gain in (("attn_q", queries, 3.0), ("attn_k", keys, 1.0), ("attn_v", keys, 1.0)):
        yield matrix(name, rows, shape.width, gain)
        if shape.architecture == "qwen2":
            yield Tensor(f"{name}.bias", (rows,))
    yield matrix("attn_output", shape.width, queries)
    if shape.architecture == "lfm2":
        yield Tensor("attn_q_norm.weight", (shape.head_size,), mean=3.0)
        yield norm("attn_k_norm", shape.head_size)


def mamba_tensors(width: int) -> Iterator[Tensor]:
    inner = 2 * width
    yield matrix("ssm_in", 2 * inner, width)
    yield Tensor("ssm_conv1d.weight", (inner, CONVOLUTION), spread=0.5)
    yield Tensor("ssm_conv1d.bias", (inner,))
    yield matrix("ssm_x", TIME_STEP_RANK + 2 * STATE_SIZE, inner)
    yield matrix("ssm_dt", inner, TIME_STEP_RANK)
    yield Tensor("ssm_dt.bias", (inner,), mean=-1.0)
    yield Tensor("ssm_a", (inner, STATE_SIZE), mean=-0.02, spread=0.003)  # state fades over hundreds of tokens
    yield Tensor("ssm_d", (inner,), mean=1.0)
    yield matrix("ssm_out", width, inner)


def is_convolution(shape: Shape, layer: int) -> bool:
    return shape.architecture == "lfm2" and layer % 2 == 0


def layer_tensors(shape: Shape, layer: int) -> Iterator[Tensor]:
    width = shape.width
    yield norm("attn_norm", width)
    if shape.architecture == "mamba":
        yield from mamba_tensors(width)
        return
    if is_convolution(shape, layer):
        yield Tensor("shortconv.conv.weight", (width, CONVOLUTION), spread=0.5)
        yield matrix("shortconv.in_proj", 3 * width, width)
        yield matrix("shortconv.out_proj", width, width)
    else:
        yield from attention_tensors(shape)
    yield norm("ffn_norm", width)
    yield matrix("ffn_gate", shape.feed_forward, width)
    yield matrix("ffn_up", shape.feed_forward, width)
    yield matrix("ffn_down", width, shape.feed_forward)
    if shape.architecture == "gemma2":
        yield norm("post_attention_norm", width)
        yield norm("post_ffw_norm", width)


def model_tensors(shape: Shape) -> Iterator[Tensor]:
    # A large tied embedding would make each token predict itself.
    yield matrix("token_embd", shape.vocabulary, shape.width, 0.3 if shape.tied else shape.width**0.5 / 2)
    yield Tensor(
        "token_embd_norm.weight" if shape.architecture == "lfm2" else "output_norm.weight",
        (shape.width,),
        mean=10.0 if shape.tied else 3.0,
    )
    if not shape.tied:
        yield matrix("output", shape.vocabulary, shape.width)
    for layer in range(shape.layers):
        for tensor in layer_tensors(shape, layer):
            yield replace(tensor, name=f"blk.{layer}.{tensor.name}")


def tensor_type(tensor: Tensor, shape: Shape, weights: str) -> Type:
    """The type that llama.cpp's quantiser gives this tensor."""
    if not tensor.quantised:
        return Type.F32
    if weights == "q8_0":
        return Type.Q8_0
    finer = tensor.name == ("token_embd.weight" if shape.tied else "output.weight")
    if weights == "q4_k_m" and tensor.name.endswith(("attn_v.weight", "ffn_down.weight")):
        layer, count = int(tensor.name.split(".")[1]), shape.layers
        finer = layer < count // 8 or layer >= 7 * count // 8 or (layer - count // 8) % 3 == 2
    fits_k_quants = tensor.shape[-1] % 256 == 0
    if finer:
        return Type.Q6_K if fits_k_quants else Type.Q8_0
    if weights == "q4_0":
        return Type.Q4_0
    return Type.Q4_K if fits_k_quants else Type.Q5_0


def random_blocks(kind: Type, count: int, scale: float, random: np.random.Generator) -> NDArray[np.uint8]:
    halves = gguf.GGML_QUANT_SIZES[kind][1] // 2
    raw = random.bit_generator.random_raw(count * halves // 4 + 1)
    blocks = raw.view(np.float16)[: count * halves].reshape(count, halves)
    # Scales of both signs cancel the mean that uniform codes have.
    scales = np.array([scale, -scale], np.float16)[random.integers(0, 2, count, np.uint8)]
    blocks[:, -1 if kind == Type.Q6_K else 0] = scales
    if kind == Type.Q4_K:
        blocks[:, 1] = scales * 7.5
    codes = blocks.view(np.uint8)
    if kind == Type.Q8_0:  # the quantiser never writes -128, and some kernels count on that
        np.maximum(codes[:, 2:].view(np.int8), -127, out=codes[:, 2:].view(np.int8))
    return codes


@cache
def unit_spread(kind: Type) -> float:
    return float(gguf.dequantize(random_blocks(kind, 256, 1.0, np.random.default_rng(0)), kind).std())


def tensor_data(tensor: Tensor, kind: Type, random: np.random.Generator) -> NDArray[np.generic]:
    if kind == Type.F32:
        return random.normal(tensor.mean, tensor.spread, tensor.shape).astype(np.float32)
    count = int(np.prod(tensor.shape)) // gguf.GGML_QUANT_SIZES[kind][0]
    return random_blocks(kind, count, tensor.spread / unit_spread(kind), random)


def add_architecture(writer: gguf.GGUFWriter, shape: Shape) -> None:
    writer.add_block_count(shape.layers)
    writer.add_context_length(shape.context)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.feed_forward)
    writer.add_head_count(shape.heads)
    writer.add_layer_norm_rms_eps(1e-5)
    if shape.architecture == "mamba":
        writer.add_ssm_conv_kernel(CONVOLUTION)
        writer.add_ssm_inner_size(2 * shape.width)
        writer.add_ssm_state_size(STATE_SIZE)
        writer.add_ssm_time_step_rank(TIME_STEP_RANK)
        return
    writer.add_key_length(shape.head_size)
    writer.add_value_length(shape.head_size)
    writer.add_rope_dimension_count(shape.head_size)
    writer.add_rope_freq_base(shape.rope_base)
    if shape.architecture == "lfm2":
        writer.add_shortconv_l_cache(CONVOLUTION)
        writer.add_head_count_kv([0 if is_convolution(shape, i) else shape.kv_heads for i in range(shape.layers)])
    else:
        writer.add_head_count_kv(shape.kv_heads)
    if shape.architecture == "gemma2":
        writer.add_sliding_window(SLIDING_WINDOW)
        writer.add_attn_logit_softcapping(50.0)
        writer.add_final_logit_softcapping(30.0)


def sentencepiece_vocabulary(words: list[str]) -> tuple[list[str], list[gguf.TokenType]]:
    """The commonest ASCII words of a byte-level vocabulary, with bytes for everything else."""
    control = ["<s>", "</s>", "<|im_start|>", "<|im_end|>"]
    raw = [f"<0x{byte:02X}>" for byte in range(256)]
    pieces = [word.replace("Ġ", "▁") for word in words[:8000] if word.replace("Ġ", "").isascii()]
    kinds = gguf.TokenType
    types = [kinds.UNKNOWN] + [kinds.CONTROL] * len(control) + [kinds.BYTE] * len(raw) + [kinds.NORMAL] * len(pieces)
    return ["<unk>", *control, *raw, *pieces], types


def add_tokenizer(writer: gguf.GGUFWriter, path: Path, size: int, sentencepiece: bool) -> int:
    """Takes SmolLM2's tokenizer.json, and the chat template beside it if there is one. Returns the vocabulary size."""
    tokenizer = json.loads(path.read_bytes())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    control = {token["content"] for token in tokenizer["added_tokens"]}
    if sentencepiece:
        tokens, types = sentencepiece_vocabulary([token for token in tokens if token not in control])
        writer.add_tokenizer_model("llama")
        writer.add_token_scores([-float(rank) for rank in range(len(tokens))])
    else:
        # Filler has text, so that each generated token reaches the stream.
        tokens += [f"Ġw{number}" for number in range(len(tokens), size)]
        types = [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("smollm")
        writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_add_space_prefix(sentencepiece)
    writer.add_add_bos_token(sentencepiece)
    writer.add_bos_token_id(tokens.index("<s>" if sentencepiece else "<|im_start|>"))
    writer.add_eos_token_id(tokens.index("<|im_end|>"))
    config = path.with_name("tokenizer_config.json")
    writer.add_chat_template(json.loads(config.read_bytes())["chat_template"] if config.exists() else CHATML)
    return len(tokens)


def write_model(
    output: Path, shape: Shape, weights: str, tokenizer: Path, seed: int = 0, sentencepiece: bool = False
) -> None:
    writer = gguf.GGUFWriter(output, shape.architecture)
    writer.add_name(f"random {shape.architecture}")
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{weights.upper()}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_architecture(writer, shape)
    shape = replace(shape, vocabulary=add_tokenizer(writer, tokenizer, shape.vocabulary, sentencepiece))

    tensors = [(tensor, tensor_type(tensor, shape, weights)) for tensor in model_tensors(shape)]
    for tensor, kind in tensors:
        block, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        size = int(np.prod(tensor.shape)) // block * block_bytes
        writer.add_tensor_info(tensor.name, tensor.shape, np.dtype(np.float32), size, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    random = np.random.default_rng(seed)
    for tensor, kind in tensors:
        writer.write_tensor_data(tensor_data(tensor, kind, random))
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes a GGUF model with random weights.")
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("weights", choices=WEIGHTS)
    parser.add_argument("tokenizer", type=Path, help="SmolLM2's tokenizer.json")
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    write_model(given.output, SHAPES[given.shape], given.weights, given.tokenizer, given.seed)


if __name__ == "__main__":
    main()
