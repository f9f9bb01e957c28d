"""Hearth on OpenVINO and ONNX Runtime GenAI, against each maker's own Python pipeline with its default settings.

Both sides get the same files, threads and random prompts, each in a process of its own, and take turns. No prompt is
sent twice, so no prefix cache helps, and Hearth does not speculate.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from harness.library import Session
from harness.report import OURS, Report

ROOT = Path(__file__).resolve().parents[1]
CONTEXT, DECODED, PREFIX, QUESTION = 8192, 64, 8000, 32

# Takes a prompt; gives the seconds to the first token, and the seconds for DECODED more.
Timer = Callable[[list[int]], tuple[float, float]]


def seconds_for(step: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        step()
    return time.perf_counter() - start


def hearth_timer(model: Path, threads: int) -> Timer:
    session = Session(model, threads, CONTEXT)
    closers.append(session.close)
    return lambda prompt: (session.first_token(prompt)[0], seconds_for(session.next_token, DECODED))


def install_openvino_genai() -> str:
    script = """source share/hearth/recipes/environments.sh
    pins=(tools/setup/openvino.pins tools/setup/openvino-genai.pins)
    folder=$(cat "${pins[@]}" | keyed openvino-genai)
    ensure "$folder" pip_install --no-deps --only-binary :all: --target "$folder" "${pins[@]/#/--requirement=}"
    echo "$folder" """
    return subprocess.check_output(["bash", "-ec", script], cwd=ROOT, text=True).strip()


def openvino_timer(model: Path, threads: int) -> Timer:
    sys.path.insert(0, install_openvino_genai())
    import openvino
    import openvino_genai

    pipeline = openvino_genai.LLMPipeline(model, "CPU", INFERENCE_NUM_THREADS=threads)

    def timed(prompt: list[int]) -> tuple[float, float]:
        tokens = openvino.Tensor(np.array([prompt], np.int64))
        metrics = pipeline.generate(tokens, max_new_tokens=DECODED + 1, ignore_eos=True, do_sample=False).perf_metrics
        return metrics.get_ttft().mean / 1000, metrics.get_tpot().mean / 1000 * DECODED

    return timed


def onnx_timer(model: Path, threads: int) -> Timer:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sys.path.insert(0, os.environ["ORTGENAI_ROOT"])
    import onnxruntime_genai as genai

    config = genai.Config(str(model))
    config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": threads}}}}))
    loaded = genai.Model(config)
    parameters = genai.GeneratorParams(loaded)
    parameters.set_search_options(max_length=CONTEXT, min_length=CONTEXT - 1)

    def timed(prompt: list[int]) -> tuple[float, float]:
        generator = genai.Generator(loaded, parameters)
        start = time.perf_counter()
        generator.append_tokens(np.array(prompt, np.int32))
        generator.generate_next_token()
        return time.perf_counter() - start, seconds_for(generator.generate_next_token, DECODED)

    return timed


MAKERS = {"openvino": openvino_timer, "onnx": onnx_timer}

# The state of one side's process.
timers: list[Timer] = []
closers: list[Callable[[], None]] = []


def start_side(make: Callable[[Path, int], Timer], model: Path, threads: int) -> None:
    timers.append(make(model, threads))


def time_side(prompt: list[int]) -> tuple[float, float]:
    # The other side's threads spin for a moment after its turn.
    time.sleep(0.2)
    return timers[0](prompt)


def stop_side() -> None:
    for close in closers:
        close()


def random_prompt(rng: random.Random, size: int) -> list[int]:
    return rng.choices(range(100, 30000), k=size)


def compare_speed(report: Report, name: str, model: Path, threads: int, sizes: list[int], rounds: int) -> None:
    rng = random.Random(1)
    sides = [
        ProcessPoolExecutor(1, get_context("spawn"), initializer=start_side, initargs=(make, model, threads))
        for make in (hearth_timer, MAKERS[name])
    ]
    for side in sides:
        side.submit(time_side, random_prompt(rng, 128)).result()
    for size in sizes:
        for prompt in [random_prompt(rng, size) for _ in range(rounds)]:
            for who, side in zip((OURS, "the maker's pipeline"), sides, strict=True):
                prefill, decode = side.submit(time_side, prompt).result()
                report.add(f"{name} prefill of {size}", "tok/s", who, size / prefill)
                report.add(f"{name} decode after {size}", "tok/s", who, DECODED / decode)
    for side in sides:
        side.submit(stop_side).result()
        side.shutdown()


def compare_warm(report: Report, name: str, model: Path, threads: int) -> None:
    rng = random.Random(2)
    prefix, question = random_prompt(rng, PREFIX), random_prompt(rng, QUESTION)
    session = Session(model, threads, CONTEXT)
    session.first_token(random_prompt(rng, 128))
    cold, cold_logits = session.first_token(prefix + question)
    case = f"{name} {QUESTION} tokens on a warm prefix of {PREFIX}"
    report.add(case, "s", "hearth, cold", cold)
    for _ in range(3):
        report.add(case, "s", OURS, session.first_token(prefix + random_prompt(rng, QUESTION))[0])
    assert session.first_token(prefix + question)[1] == cold_logits, "warm logits differ from cold"
    session.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", choices=MAKERS, help="default: both")
    parser.add_argument("--model", type=Path, help="a folder in that format; default: SmolLM2-135M, int4")
    parser.add_argument("--only", choices=["speed", "warm"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--sizes", type=int, nargs="+", default=[512, 2048])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--output", type=Path, help="also write every sample here, as JSON")
    arguments = parser.parse_args()
    report = Report(
        f"{arguments.model or 'SmolLM2-135M, int4'}, cpu, {arguments.threads} threads, through the C library"
    )
    with tempfile.TemporaryDirectory() as home:
        for name in [arguments.format] if arguments.format else MAKERS:
            finder = [sys.executable, str(ROOT / "tests" / "support" / "models.py"), name]
            model = arguments.model or Path(subprocess.check_output(finder, text=True).strip())
            os.environ["HEARTH_HOME"] = home
            if arguments.only != "warm":
                compare_speed(report, name, model, arguments.threads, arguments.sizes, arguments.rounds)
            if arguments.only != "speed":
                compare_warm(report, name, model, arguments.threads)
    report.finish(arguments.output)


if __name__ == "__main__":
    main()
