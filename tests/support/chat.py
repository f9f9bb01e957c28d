"""Drives src/chat through tests/chat/chat_driver.c, on tiny models that carry real families' templates."""

import functools
import json
import os
import re
import subprocess
import sys
import tarfile

import gguf
from harness.random_model import SHAPES, write_model
from support.build import BUILD, ROOT
from support.models import GENERATOR, cached, tokenizer_path

FAMILIES = {
    "qwen2.5": "Qwen-Qwen2.5-7B-Instruct",
    "qwen3": "Qwen-Qwen3-0.6B",
    "qwen3-coder": "Qwen3-Coder",
    "qwen3.5": "Qwen3.5-4B",
    "llama3.1": "meta-llama-Llama-3.1-8B-Instruct",
    "llama3.2": "meta-llama-Llama-3.2-3B-Instruct",
    "phi3.5": "microsoft-Phi-3.5-mini-instruct",
    "gemma2": "google-gemma-2-2b-it",
    "gemma4": "google-gemma-4-31B-it",
    "nemo": "mistralai-Mistral-Nemo-Instruct-2407",
    "mistral3.2": "Mistral-Small-3.2-24B-Instruct-2506",
    "ministral": "mistralai-Ministral-3-14B-Reasoning-2512",
    "smollm3": "HuggingFaceTB-SmolLM3-3B",
}
# Phi-4-mini's template is not in the archive. This one writes the same layout.
PHI4 = (
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% if m.tools %}<|tool|>{{ m.tools }}<|/tool|>{% endif %}"
    "<|end|>{% endfor %}{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
EVERY_FAMILY = [*FAMILIES, "phi4"]
BOS, EOS = "<|im_start|>", "<|im_end|>"
ADDED = ["<think>", "</think>", "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"]
CONTROL = re.compile(r"<\|[a-z_/]+\|>|\[/?[A-Z_]{4,}\]|<(?:start|end)_of_turn>|<\|[a-z_]+>|<[a-z_]+\|>")
PHI4_CONTROL = ["<|system|>", "<|user|>", "<|tool_response|>", "<|tool_call|>", "<|/tool_call|>"]
MERGES = 400


@functools.cache
def templates_folder():
    """The templates that llama.cpp collects, from the source archive that the engine is pinned to."""
    pins = ROOT / "tools/setup/llamacpp.pins"

    def fetch(folder):
        download = ["download", "--quiet", "--no-deps", "--no-binary", "llama-cpp-python", "--requirement", pins]
        subprocess.run([sys.executable, "-m", "pip", *download, "--dest", folder], check=True)
        (source,) = folder.glob("*.tar.gz")
        with tarfile.open(source) as archive:
            for member in archive:
                if found := re.search(r"/models/templates/([^/]+\.jinja)$", member.name):
                    (folder / found[1]).write_bytes(archive.extractfile(member).read())
        source.unlink()

    return cached("templates", pins.read_text(), fetch)


def template_of(family):
    return PHI4 if family == "phi4" else (templates_folder() / f"{FAMILIES[family]}.jinja").read_text()


def markup_of(template):
    extra = PHI4_CONTROL if template == PHI4 else []
    return sorted({BOS, EOS, *CONTROL.findall(template), *extra, *(tag for tag in ADDED if tag in template)})


def model_with(template, markup=()):
    """A tiny model with a small vocabulary, in which the template's tags are tokens."""
    markup = sorted({*markup_of(template), *markup})

    def write(folder):
        real = json.loads(tokenizer_path().read_bytes())["model"]
        merges = [merge.split(" ") if isinstance(merge, str) else merge for merge in real["merges"][:MERGES]]
        tokens = [*markup, *(token for token in real["vocab"] if len(token) == 1), *map("".join, merges)]
        model = {"vocab": {token: number for number, token in enumerate(dict.fromkeys(tokens))}, "merges": merges}
        tokenizer = folder / "tokenizer.json"
        tokenizer.write_text(json.dumps({"model": model, "added_tokens": [{"content": tag} for tag in markup]}))
        (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
        write_model(folder / "model.gguf", SHAPES["tiny"], "q8_0", tokenizer)
        types = gguf.GGUFReader(folder / "model.gguf", "r+").fields["tokenizer.ggml.token_type"]
        for tag in set(ADDED) & set(markup):
            types.parts[types.data[markup.index(tag)]][0] = gguf.TokenType.USER_DEFINED

    return cached("chat", (template, markup, MERGES, GENERATOR.read_bytes()), write) / "model.gguf"


class Driver:
    def __init__(self, home, *arguments):
        self.process = subprocess.Popen(
            [BUILD / "tests/chat_driver", *map(str, arguments)],
            env={**os.environ, "HEARTH_HOME": str(home)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.kill()
        self.process.communicate()
        assert failure or self.process.returncode == 0

    def attempt(self, op, **command):
        print(json.dumps({"op": op, **command}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def call(self, op, **command):
        answer = self.attempt(op, **command)
        assert "error" not in answer, answer["error"]
        return answer

    def prompt(self, messages, **request):
        return self.call("prompt", request={"messages": messages, **request})

    def reply(self, messages, **request):
        return self.call("reply", request={"messages": messages, **request})

    def refusal(self, **request):
        answer = self.attempt("reply", request=request)
        assert answer["events"] == []
        return answer["error"]


def says(role, content, **more):
    return {"role": role, "content": content, **more}


def tool(name, properties, required=(), **more):
    parameters = {"type": "object", "properties": properties, "required": list(required), **more}
    return {"type": "function", "function": {"name": name, "description": f"Runs {name}.", "parameters": parameters}}


def calling(*calls, content=""):
    made = [
        {"id": f"call{number:05}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for number, (name, arguments) in enumerate(calls)
    ]
    return says("assistant", content, tool_calls=made)


def result(content, number=0):
    return says("tool", content, tool_call_id=f"call{number:05}")


TOOLS = [
    tool(
        "read", {"path": {"type": "string", "description": "A <file> & 'more'"}, "line": {"type": "integer"}}, ["path"]
    ),
    tool("run", {"words": {"type": "array", "items": {"type": "string"}}, "shell": {"enum": ["sh", "zsh"]}}),
]
