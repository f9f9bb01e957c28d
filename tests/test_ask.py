"""The main job, end to end: questions about a git repository, answered by the real engine."""

import json
import re
import signal
import socket

import pytest
from support.cli import make_repository, on_tiny, read_until
from support.faults import EngineFaults, FileFaults
from support.models import model_path
from support.scripted import cue, scripted_model

TAX = "where is tax added?"


@pytest.fixture(scope="module")
def user(shared_hearth):
    make_repository(shared_hearth.folder)
    return shared_hearth


def prompt_of(user, question, *options, **keys):
    return user.run("node", "explain-context", question, "--prompt", *on_tiny(), *options, **keys).stdout


def test_the_second_question_evaluates_only_what_is_new(hearth):
    make_repository(hearth.folder)
    first = hearth.json(TAX, *on_tiny())
    assert {"text", "ttft_ms", "total_ms", "plan", "usage"} <= first.keys()
    assert first["sources"][0]["path"] == "shop/tax.py"
    stable = hearth.json("node", "explain-context", TAX, *on_tiny())["stable_tokens"]
    for question in ("how is a password checked?", "what does the cart cost?"):
        usage = hearth.json("ask", question, *on_tiny(), cwd=hearth.folder / "shop")["usage"]
        assert usage["cached_tokens"] + usage["evaluated_tokens"] == usage["prompt_tokens"]
        assert usage["cached_tokens"] > max(stable - 64, 0)
        hearth.run("node", "stop")


def test_an_answer_that_loops_is_stopped_unless_its_length_was_given(user):
    question = ["ask", cue("endless"), "--model", scripted_model(), "--threads", 1, "--ctx", 4096]
    stopped = user.run(*question)
    assert 1024 <= len(stopped.stdout) < 1100 and "began to repeat itself" in stopped.stderr
    assert user.json(*question)["finish"] == "repetition"
    assert user.json(*question, "--max-tokens", 400)["usage"]["completion_tokens"] == 400


def test_warm_equals_cold(user):
    user.run("what does the cart cost?", *on_tiny())
    warm = user.json(TAX, *on_tiny(64))
    cold = user.json(TAX, *on_tiny(64), "--no-cache")
    assert warm["usage"]["cached_tokens"] > cold["usage"]["cached_tokens"] == 0
    assert warm["usage"]["completion_tokens"] == 64
    assert warm["text"] == cold["text"]


def test_the_answer_streams_safely_and_the_summary_goes_to_stderr(user):
    text = user.json(TAX, *on_tiny(200), "--temperature", 2, "--seed", 1)["text"]
    done = user.run(*TAX.split(), *on_tiny(200), "--temperature", 2, "--seed", 1)
    shown = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: f"\\x{ord(control[0]):02x}", text)
    assert done.stdout == shown.removesuffix("\n") + "\n"
    assert re.search(r"\d+ tokens cached, \d+ evaluated, 200 written", done.stderr.splitlines()[-1])
    assert "cut short" in done.stderr


def test_explain_context_shows_what_ask_does(user):
    manifest = user.json("node", "explain-context", TAX, *on_tiny())
    assert manifest["ranked_files"][0] == "shop/tax.py"
    assert manifest["prompt_tokens"] == user.json(TAX, *on_tiny())["usage"]["prompt_tokens"]
    shown = user.run("node", "explain-context", TAX, *on_tiny()).stdout
    assert f"takes {manifest['prompt_tokens']} of 2048 tokens" in shown
    assert re.search(r"^hot +\d+ +stable +instructions +AGENTS.md", shown, re.MULTILINE)
    assert "TAX_PERCENT // 100" in prompt_of(user, TAX)


def test_piped_input_joins_as_a_log(user):
    assert "KeyError: 'price'" in prompt_of(user, "why?", input="KeyError: 'price'\r\n")
    assert "KeyError" not in prompt_of(user, "why?", "--no-log", input="KeyError")
    assert "limit of 16" in user.fails("why?", *on_tiny(), input="x" * (17 << 20))
    assert "missing.log" in user.fails("why?", *on_tiny(), "--log", "missing.log")


def test_a_failed_run_joins_until_one_succeeds(user):
    user.fails("run", "--", "sh", "-c", "echo expected $((100 + 19)); exit 1")
    assert "expected 119" in prompt_of(user, "why?")
    assert "expected 119" not in prompt_of(user, "why?", "--no-log")
    user.run("run", "--", "true")
    assert "expected 119" not in prompt_of(user, "why?")


@pytest.mark.parametrize("ends", [True, pytest.param(False, marks=pytest.mark.long)])
def test_an_idle_socket_on_stdin_is_not_waited_for_in_silence(user, ends):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        process = user.start(TAX, *on_tiny(), "--json", stdin=theirs)
        read_until(process.stderr.fileno(), "Waiting for piped input")
        if ends:
            ours.close()
        assert json.loads(process.communicate()[0])["text"]


def test_a_bad_model_is_named(user, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(model_path("tiny").read_bytes()[:-5000])
    (tmp_path / "page.gguf").write_text("<html>Not found</html>")
    for name, code in (("absent.gguf", "not_found"), ("cut.gguf", "bad_model"), ("page.gguf", "bad_model")):
        done = user.run(TAX, *on_tiny(model=name), "--json", cwd=tmp_path, check=False)
        assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, code)
        assert name in done.stderr
    assert "model pull" in user.fails(TAX)


def test_a_question_beyond_the_context_gets_the_counts(user):
    done = user.run("why is it so? " * 1000, *on_tiny(), "--json", check=False)
    error = json.loads(done.stdout)["error"]
    assert error["code"] == "context_length_exceeded"
    assert error["needed"] > error["available"]
    assert str(error["needed"]) in done.stderr
    assert "empty" in user.fails("ask", " ", *on_tiny())


def test_ctrl_c_in_prefill_loses_nothing(hearth):
    make_repository(hearth.folder)
    faults = EngineFaults(hearth)
    cold = hearth.json(TAX, *on_tiny(), "--no-cache")
    faults.arm("eval", "hold")
    process = hearth.start(TAX, *on_tiny())
    faults.wait_until_held()
    process.send_signal(signal.SIGINT)
    stdout, stderr = process.communicate()
    assert (process.returncode, stdout) == (130, "")
    assert "interrupted" in stderr
    assert hearth.json(TAX, *on_tiny())["text"] == cold["text"]


def test_a_full_disk_gives_the_answer_or_says_so(hearth):
    make_repository(hearth.folder)
    faults = FileFaults(hearth)
    faults.fill_disk()
    assert "no space left" in hearth.fails(TAX, *on_tiny())
    faults.clear()
    cold = hearth.json(TAX, *on_tiny(), "--no-cache")
    faults.fill_disk()
    done = hearth.run(TAX, *on_tiny(), "--json", check=False)
    result = json.loads(done.stdout)
    assert result.get("text") == cold["text"] or result["error"]["code"] == "disk_full"
    faults.clear()
    hearth.run("node", "stop")
    assert hearth.json(TAX, *on_tiny())["text"] == cold["text"]
