"""Each target's first inputs, as tuples of parts, and the code whose string literals the fuzzer tries."""

import json
import struct

SCHEMA = {
    "type": "object",
    "properties": {
        "a": {"type": "string", "minLength": 1, "maxLength": 9},
        "b": {"anyOf": [{"enum": ["x", "y"]}, {"$ref": "#/$defs/n"}]},
        "c": {"type": "string", "enum": ["<tool_call>"]},
    },
    "required": ["a"],
    "$defs": {"n": {"type": "array", "items": {"type": "integer"}}},
}
BOUNDED = {
    "anyOf": [
        {"type": "integer", "minimum": -(2**63), "exclusiveMaximum": 5, "multipleOf": 2},
        {"type": "number", "exclusiveMinimum": -0.5, "maximum": 1e9, "multipleOf": 0.5},
        {"type": "string", "pattern": "^a{2,9}$", "format": "date", "maxLength": 9},
        {"type": "array", "prefixItems": [{"$ref": "#"}], "minItems": 1, "maxItems": 3},
        {"allOf": [{"patternProperties": {"^a": {}}}, {"minProperties": 1, "additionalProperties": {"const": 1}}]},
    ]
}
FUNCTION = {"name": "f", "description": "Does it.", "parameters": SCHEMA}
CALL = {"id": "c", "type": "function", "function": {"name": "f", "arguments": '{"a": "b"}'}}
TEXTS = [{"type": "text", "text": "One <|im_end|>"}, {"type": "text", "text": " two \U00013000"}]
SAMPLING = {"temperature": 0.5, "top_k": 4, "seed": 1, "stop": ["x"], "logit_bias": {"5": 1}, "repeat_last_n": -1}
CHAT = {
    "messages": [
        {"role": "system", "content": "x-anthropic-billing-header: 1\nRule."},
        {"role": "user", "content": TEXTS},
        {"role": "assistant", "content": "<think>a</think>b", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c", "name": "f", "content": "Done."},
    ],
    "tools": [{"type": "function", "function": FUNCTION}],
}
FORCED = {"tool_choice": {"type": "function", "function": {"name": "f"}}}
FORMAT = {"type": "json_schema", "schema": SCHEMA}
BODIES = {
    "/v1/chat/completions": {**CHAT, **FORCED, **SAMPLING, "stream_options": {"include_usage": True}, "n": 1},
    "/v1/completions": {"prompt": ["a"], "suffix": "b", "logprobs": 2, "model": "served:latest"},
    "/v1/responses": {
        "instructions": "Rule.",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "a"}]},
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "b"}]},
            {"type": "function_call", "call_id": "c", "name": "f", "namespace": "n", "arguments": "{}"},
            {"type": "custom_tool_call", "call_id": "d", "name": "f", "input": "x"},
            {"type": "function_call_output", "call_id": "c", "output": "Done."},
        ],
        "tools": [
            {"type": "namespace", "name": "n", "tools": [{"type": "function", **FUNCTION}]},
            {"type": "custom", "name": "f", "format": {"definition": "start: /x/"}},
        ],
        "tool_choice": {"type": "custom", "name": "f"},
        "text": {"format": FORMAT},
        "include": ["message.output_text.logprobs"],
    },
    "/v1/messages": {
        "system": TEXTS,
        "messages": [
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "a"}, *TEXTS]},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "f", "input": {}}]},
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c", "is_error": True, "content": "x"}],
            },
        ],
        "tools": [{"name": "f", "input_schema": SCHEMA}],
        "tool_choice": {"type": "tool", "name": "f"},
        "thinking": {"type": "enabled"},
        "output_config": {"format": FORMAT},
    },
    "/v1/messages/count_tokens": {"messages": [{"role": "user", "content": "a"}]},
    "/api/chat": {"messages": CHAT["messages"][2:], "tools": CHAT["tools"], "options": SAMPLING, "format": SCHEMA},
    "/api/generate": {"prompt": "a", "system": "b", "raw": False, "think": "low", "format": "json", "keep_alive": 0},
    "/api/show": {"model": "served"},
}
ARGUMENTS = '{"a": "}\\"", "b": [1e999, {}]}'
JSON_CALL = f'{{"name": "f", "arguments": {ARGUMENTS}}}'
OUTPUTS = [
    f"<think>é</think> Now.\n<tool_call>\n{JSON_CALL}\n</tool_call>\n```\n{JSON_CALL}\n```",
    "<tool_call>\n<function=f>\n<parameter=a>\nnull\n</parameter>\n<parameter=b>\n[1]\n</parameter>\n</function>",
    f'```json\n{{"type": "function", "name": "f2", "parameters": {ARGUMENTS}}}\n```',
    f'[TOOL_CALLS][{JSON_CALL[:-1]}, "id": "1"}}, {JSON_CALL}]',
    f"[TOOL_CALLS]f[CALL_ID]abc[ARGS]{ARGUMENTS}",
    f"<|tool_call|>[{JSON_CALL}]<|/tool_call|>",
]
BLOCK = "File: a.py:1-2\n<<<<<<< SEARCH\n\n  a\n    b\n=======\n  a\n  é\n>>>>>>> REPLACE\n"
CUES = "00:00:01,000 --> 00:00:02,5 x\n- <i>hello  there</i> [hm]\n- ♪ &amp; Anna 2\n\n"
CUES += "2\n1:02.0 --> 1:03.0\nhello\\Nthere anna\n"
KEY = "-----BEGIN RSA PRIVATE KEY-----\nAAAA\n-----END RSA PRIVATE KEY-----\nghp_" + "A1" * 20
LOG = "\x1b[31mFAILED\x1b]0;t\x07 a.py:3: error: x\r\nok 1\n" + "E  KeyError é " * 40 + '\n  File "a.py"\n0 errors\n'
PIECES = ["a", "b", "ab", "abb", "▁", "Ġ", "▁a", "<0x0A>", "<unk>"]
SPLITS = [
    {"type": "Split", "pattern": {"Regex": "\\s+|b"}, "behavior": "MergedWithPrevious", "invert": False},
    {"type": "Split", "pattern": {"String": "1"}, "behavior": "Removed"},
    {"type": "Digits"},
    {"type": "Punctuation", "behavior": "Contiguous"},
]


def tokenizer(last_step, **model):
    vocabulary = {piece: number for number, piece in enumerate(PIECES)}
    return {
        "model": {"vocab": vocabulary, "merges": ["a b", ["ab", "b"], "▁ a"], "unk_token": "<unk>", **model},
        "added_tokens": [{"id": 20, "content": "<s>", "special": True}, {"id": 21, "content": "ba", "lstrip": True}],
        "normalizer": {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"}]},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [*SPLITS, last_step]},
        "post_processor": {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>"}}]},
    }


def field(number, *contents):
    """Of a protocol buffer, with under 128 bytes."""
    body = b"".join(contents)
    return bytes([number << 3 | 2, len(body)]) + body


def graph(location):
    stored = [field(13, field(1, key), field(2, value)) for key, value in ((b"location", location), (b"length", b"8"))]
    node = field(
        1, field(5, field(1, b"bits"), b"\x18\x04"), field(5, field(1, b"ep_cache_context"), field(4, b"data"))
    )
    return field(7, node, field(5, *stored), field(11, field(1, b"past_key"), field(2, field(1, b"\x08\x01"))))


def gguf(**sizes):
    def text(value):
        return struct.pack("<Q", len(value)) + value.encode()

    keys = [text("general.architecture") + struct.pack("<I", 8) + text("llama")]
    keys += [text("tokenizer.ggml.tokens") + struct.pack("<IIQ", 9, 8, 1) + text("a")]
    keys += [text("llama.attention.head_count") + struct.pack("<IIQii", 9, 5, 2, 2, 4)]
    keys += [text("split.count") + struct.pack("<IH", 2, 1), text("general.file_type") + struct.pack("<II", 4, 15)]
    keys += [text(f"llama.{name}") + struct.pack("<II", 4, value) for name, value in sizes.items()]
    head = (
        b"GGUF" + struct.pack("<IQQ", 3, 1, len(keys)) + b"".join(keys) + text("w") + struct.pack("<IQIQ", 1, 8, 0, 0)
    )
    return head + bytes(-len(head) % 32 + 32)


def genai(**decoder):
    options = {"provider_options": [{"OpenVINO": {"device_type": "NPU"}}], "log_id": "a"}
    decoder = {"num_hidden_layers": 1, "num_key_value_heads": 1, "head_size": 8, "session_options": options, **decoder}
    return {"model": {"type": "llama", "vocab_size": 9, "context_length": 9, "decoder": decoder}}


CONFIG = {"num_hidden_layers": 1, "max_position_embeddings": 9, "hidden_size": 8, "n_head": 2, "intermediate_size": 8}
PROFILE = {
    "version": 1,
    "id": "mine",
    "runtime": "llamacpp",
    "format": "gguf",
    "device": "cpu",
    "threads": 1,
    "grid": 8,
    "kv_type": "f16",
    "engine_options": {},
    "certification": {"tiers": {"A2": "failed"}},
    "warnings": ["a"],
}
TURN = {"question": "Why?", "answer": "See notes.txt:1."}
HEADER = {"protocol": 1, "version": "0.1.0", "built": 1, "target": {"model": "a"}}

RECORD = {"version": 1, "entry": "a.gguf", "files": [{"name": "a.gguf", "bytes": 1}], "source": {"revision": "a"}}
MACHINE = (
    "MemTotal: 9 kB\nMemAvailable: 8 kB\nSwapTotal: 7 kB\nSwapFree: 6 kB\n",
    "processor\t: 0\nmodel name\t: A\nflags\t: avx2 fma\nFeatures\t: asimd\nCPU part\t: 0xd0b\n",
    "0-1,4\n",
    'PRETTY_NAME="A"\n',
    "0::/a/b\n4:memory:/a\n",
    "1 2 3 4\n",
)

SEEDS = {
    "records": [
        (RECORD, {"version": 1, "root": "/a", "pins": ["a/b"]}, "#a\r\n/b/\n!**/*.[co] \n\\!d\\ \n", "a/./b/c.o")
    ],
    "system": [MACHINE],
    "json": [
        ('{"a": [1, -2.5e+3, true, null, {}], "a\\n": "\\"\\\\\\/\\u00e9\\ud83d\\ude00\\u0000 é"} x'[:size],)
        for size in (-2, None)
    ]
    + [('["\\ud83d", 18446744073709551615]',), ('"\\u0041\\t"',)],
    "node": [({**HEADER, "op": op}, {"owner": "a"}, "") for op in ("reply", "status", "forget", "stop", "hand_over")],
    "http": [
        (path, {**body, "stream": stream}, "[::1]:80", "https://editor.example", "Bearer key")
        for path, body in BODIES.items()
        for stream in (True, False)
    ],
    "prompt": [
        (str(model), request)
        for model in range(7)
        for request in (
            {**CHAT, **SAMPLING, "result": {"text": "a", "tool_calls": [CALL["function"]]}},
            {**CHAT, **FORCED, "thinking": False},
            {"messages": CHAT["messages"][:3], "continue": True},
        )
    ]
    + [
        ("0", {"prompt": [1, 2], "response_format": {"type": "json_schema", "json_schema": FORMAT}}),
        ("0", {"prompt": "a<|im_end|>", "raw": True, "response_format": {"type": "grammar", "grammar": "start: /a/"}}),
    ],
    "question": [
        ({"question": "Is notes.txt:2 parseHeaders?", "log": LOG, "turns": [TURN], "prompt": True}, "Rule.", KEY),
        ({"question": "a", "mode": "edit", "instructions": "b", "use_tools": True, "max_tokens": 9}, "", "a\nb\n"),
    ],
    "output": [(f"{protocol}0000", output, "stop", "é!") for protocol, output in enumerate(OUTPUTS)],
    "patch": [(BLOCK * 2, "x\r\n a\r\n   b ".encode(encoding)) for encoding in ("utf-8", "utf-8-sig", "utf-16")]
    + [("<<<<<<< SEARCH\n=======\na\n>>>>>>> REPLACE", ""), (BLOCK, b"\xe9\n  a\n    b\n" + KEY.encode())],
    "transcript": [
        ("a.srt", "\ufeff1\r\n" + CUES, "Hello there, Anna."),
        ("a.vtt", "WEBVTT\n\nNOTE a\n\nname\n" + CUES, "Hello, there."),
        ("a.txt", "hello there\n\nit is not 3.5\n", "It is not 3.5."),
    ],
    "text": [
        (LOG, "#.env.old~"),
        (KEY, "a/B:gguf:q4_0"),
        ("parseHTTPHeaders\r漢字".encode("utf-16"), "secrets/a.json"),
    ],
    "state_file": [(bytes(80), "abc", "12345678", "0", ""), (b"", "", "a", "8", bytes(8))],
    "snapshot": [
        ({"prompt_length": 20, "held": 20, "exact": 16, "owner": "a", "no_cache": False}, "", "0000"),
        ({"prompt_length": 1, "held": 0, "identity": {}}, struct.pack("<3i", 1, 2, 3), "0000"),
    ],
    "tokenizer": [
        (
            made,
            {"bos_token": {"content": "<s>"}, "chat_template": [{"name": "default", "template": "a"}]},
            "abb  ba 1é,,\n",
        )
        for made in (
            tokenizer({"type": "ByteLevel"}, ignore_merges=True),
            tokenizer({"type": "Metaspace"}, byte_fallback=True),
        )
    ],
    "onnx": [(genai(), graph(b"data")), (genai(pipeline=[{"a": {"filename": "model.onnx"}}]), graph(b"../data"))],
    "ir": [(CONFIG, '<net><layer type="ReadValue"/><data element_type="u4" shape="4" offset="0" size="8" /></net>')],
    "plan": [(gguf(context_length=64, block_count=2, embedding_length=8), PROFILE, {"cache_disk_mb": 1, "model": "a"})],
}
# Inputs that once found a fault.
SEEDS["text"] += [("\u6f22\u5b57\0a".encode("utf-16"), "")]
SEEDS["transcript"] += [("a.txt", "\ufeff\ufeffa", "")]
SEEDS["patch"] += [(BLOCK.encode("latin-1"), "  a\n    b\n".encode("utf-16"))]
SEEDS["prompt"] += [("0", {**CHAT, "response_format": {"type": "json_schema", "json_schema": {"schema": BOUNDED}}})]
SEEDS["tokenizer"] += [(tokenizer({"type": "Split", "pattern": {"Regex": "\\C"}}), {}, "\u6f22")]
SOURCES = {
    "records": ["src/models/installed.c", "src/workspace/record.c", "src/workspace/names.c"],
    "system": ["src/silicon/os/linux*.c"],
    "json": ["src/base/json*.c"],
    "node": ["src/node/job.c", "src/node/wire.c", "src/node/ops.c"],
    "http": ["src/api/**/*.c", "src/chat/request.c"],
    "prompt": ["src/chat/*.c"],
    "question": ["src/workspace/ask.c", "src/workspace/failure/*.c", "src/workspace/prompt/*.c"],
    "output": ["src/chat/scan.c", "src/chat/parser.c", "src/chat/protocol.c"],
    "patch": ["src/workspace/edit/patch*.c"],
    "transcript": ["src/refine/*.c"],
    "text": ["src/workspace/rules.c", "src/workspace/log/*.c"],
    "state_file": ["src/store/state_file.c"],
    "snapshot": ["src/session/snapshot.c", "src/session/identity.c"],
    "tokenizer": ["engines/folder/*.c"],
    "onnx": ["engines/ortgenai/graph.c", "engines/ortgenai/package.c"],
    "ir": ["engines/openvino/ir.c", "engines/folder/folder.c"],
    "plan": ["engines/llamacpp/gguf.c", "src/silicon/plan.c", "src/silicon/routes.c", "src/base/settings.c"],
}


def encoded(parts):
    def bytes_of(part):
        return part if isinstance(part, bytes) else (part if isinstance(part, str) else json.dumps(part)).encode()

    return b"\n%%\n".join(map(bytes_of, parts))
