"""The command line itself, and `run`. No model is needed."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest
from support.build import ROOT


def listed_commands(user):
    return re.findall(r"^  ([a-z-]+(?: [a-z][a-z-]+)?) ", user.run("--help").stdout, re.MULTILINE)


def test_every_command_has_help_and_is_in_the_manual(hearth):
    commands = listed_commands(hearth)
    manual = (ROOT / "docs" / "commands.md").read_text()
    assert {"ask", "session resume", "node explain-context"} <= set(commands)
    for command in commands:
        assert hearth.run(*command.split(), "--help").stdout.startswith(f"Usage: hearth {command} ")
        assert f"hearth {command}" in manual
    assert re.fullmatch(r"hearth \d+\.\d+\.\d+\n", hearth.run("--version").stdout)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["caht"], "Did you mean hearth chat?"),
        (["sesion", "rm", "1"], "Did you mean hearth session rm?"),
        (["session", "lsit"], "Did you mean hearth session list?"),
        (["frobnicate"], "hearth ask QUESTION"),
        (["--json", "ask", "why?"], "come after the command"),
        (["ask"], "needs QUESTION"),
        (["chat", "hello"], 'did not expect "hello"'),
        (["why?", "--max-token", "5"], "did you mean --max-tokens?"),
        (["why?", "--threads", "0"], "from 1 to 512"),
        (["why?", "--ctx=8k"], 'not "8k"'),
        (["why?", "--temperature", "nan"], "from 0 to 2"),
        (["why?", "--max-tokens", "-1"], "whole number"),
        (["why?", "--model", "--no-cache"], "--model needs a value"),
        (["why?", "--no-cache=yes"], "takes no value"),
        (["ask", "-\x1b[2J"], "\\x1b[2J"),
    ],
)
def test_a_wrong_command_line_is_explained_and_starts_nothing(hearth, words, said):
    done = hearth.run(*words, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert not hearth.home.exists()


def test_json_covers_errors(hearth):
    done = hearth.run("why?", "--ctx", "none", "--json", check=False)
    assert "--ctx" in json.loads(done.stdout)["error"]["message"]


def test_output_that_cannot_be_written(hearth):
    reader, writer = os.pipe()
    os.close(reader)
    done = hearth.run("--help", stdout=writer, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")
    with open("/dev/full", "w") as full:
        assert "no space left" in hearth.fails("--help", stdout=full)


def test_run_passes_streams_and_the_exit_code_through(hearth):
    script = r"cat; printf '\033[1mbold'; echo failed >/dev/stderr; exit 3"
    done = hearth.run("run", "--", "sh", "-c", script, input="typed\n", check=False)
    assert (done.returncode, done.stdout, done.stderr) == (3, "typed\n\x1b[1mbold", "failed\n")
    assert hearth.run("run", "echo", "--help", "$HOME; *").stdout == "--help $HOME; *\n"
    assert hearth.run("run", "--", "sh", "-c", "kill -9 $$", check=False).returncode == 137
    assert hearth.run("run", "--", "no-such-program", check=False).returncode == 127


def test_run_keeps_the_order_of_streams_that_share_a_file(hearth):
    script = "for i in $(seq 200); do echo out $i; echo err $i >&2; done"
    done = hearth.run("run", "--", "sh", "-c", script, stderr=subprocess.STDOUT)
    assert done.stdout == "".join(f"out {i}\nerr {i}\n" for i in range(1, 201))


def test_run_bounds_its_log_and_keeps_both_ends(hearth):
    script = "print('first'); [print('x' * 999) for _ in range(40_000)]; print('last'); exit(1)"
    hearth.fails("run", "--", sys.executable, "-c", script, stdout=subprocess.DEVNULL)
    log = next(hearth.home.rglob("last-run.log")).read_text()
    assert len(log) < 25 * 2**20
    assert "\nfirst\n" in log and "\nlast\n" in log and "of output left out" in log


def test_run_hands_termination_to_its_command(hearth):
    process = hearth.start("run", "--", "sh", "-c", "echo ready; exec sleep 600")
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    process.communicate()
    assert process.returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("typed", "offered"), [("ch", "chat"), ("session re", "resume rewind"), ("edit x --un", "--undo")]
)
def test_bash_completes_commands_and_options(hearth, typed, offered):
    call = f'COMP_WORDS=(hearth {typed}); COMP_CWORD={len(typed.split())}; _hearth; echo "${{COMPREPLY[@]}}"'
    script = hearth.run("manual", "bash").stdout + call
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == offered
