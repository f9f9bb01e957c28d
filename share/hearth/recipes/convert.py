"""Converts a safetensors model with its format's own exporter. Run by `convert`, in an empty scratch folder."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import torch  # noqa: F401  (first, or a wheel loads the system's C++ library, which may be too old for it)

DATA_SUFFIXES = {".safetensors", ".json", ".txt", ".model", ".jinja", ".tiktoken"}
ENGINE_FILES = ("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json")
# A fixed, relative name: exporters write it into their output.
STAGED = Path("source")


def stage(source: Path) -> None:
    """Shows the exporters data only. Some would run code that `auto_map` names, or unpickle a checkpoint."""
    STAGED.mkdir()
    for file in source.iterdir():
        if file.name.endswith("config.json"):
            try:
                config = json.loads(file.read_bytes())
            except ValueError as error:
                sys.exit(f"{file.name} is not valid JSON: {error}")
            config.pop("auto_map", None)
            (STAGED / file.name).write_text(json.dumps(config, indent=2))
        elif file.suffix in DATA_SUFFIXES:
            (STAGED / file.name).symlink_to(file)


def run(module: str, *arguments: object) -> None:
    sys.argv = [module, *map(str, arguments)]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


def copy_engine_files(output: Path) -> None:
    """As the model's makers wrote them: the exporters leave some out and rewrite others."""
    for name in ENGINE_FILES:
        if (STAGED / name).exists():
            shutil.copyfile(STAGED / name, output / name)


def convert(model_format: str, weights: str, name: str, output: Path) -> None:
    if model_format == "gguf":
        run("convert_hf_to_gguf", STAGED, "--outtype", weights, "--model-name", name, "--outfile", output)
        return
    if model_format == "openvino":
        options = ["--task", "text-generation-with-past", "--library", "transformers", "--weight-format", weights]
        if weights == "int4":  # by default, a layer that the group size does not divide is left uncompressed
            options += ["--group-size-fallback", "adjust"]
        run("optimum.commands.optimum_cli", "export", "openvino", "--model", STAGED, *options, output)
    else:
        options = ["-p", weights, "-e", "cpu", "--extra_options", "prune_lm_head=true", "hf_token=false"]
        run("onnxruntime_genai.models.builder", "-i", STAGED, "-o", output, *options)
    copy_engine_files(output)


if __name__ == "__main__":
    stage(Path(sys.argv[4]))
    convert(sys.argv[1], sys.argv[2], sys.argv[3], Path(sys.argv[5]))
