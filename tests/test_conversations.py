"""`chat` and the `session` commands."""

import itertools
import json
import random
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from support.cli import Terminal, make_repository, on_tiny
from support.faults import EngineFaults, FileFaults
from support.node import prose


@pytest.fixture(scope="module")
def user(shared_hearth):
    make_repository(shared_hearth.folder)
    return shared_hearth


def talk(user, *messages, to=None, options=()):
    command = ["session", "resume", to] if to else ["chat"]
    done = user.run(*command, *on_tiny(4), "--json", *options, input="\n".join(messages))
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


def turns_of(user, conversation):
    return user.json("session", "show", conversation)["turns"]


def questions_of(user, conversation):
    return [turn["question"] for turn in turns_of(user, conversation)]


def test_each_line_is_a_turn_that_builds_on_the_last(user):
    first, second = talk(user, "\ufeffwhere is tax added?\r", "", "and the cart? '); DROP TABLE turn; --\r")
    assert second["usage"]["cached_tokens"] > first["usage"]["prompt_tokens"] - 64
    turns = turns_of(user, first["conversation"])
    assert [turn["question"] for turn in turns] == ["where is tax added?", "and the cart? '); DROP TABLE turn; --"]
    assert [turn["answer"] for turn in turns] == [first["text"], second["text"]]
    assert "where is tax added?" in user.run("session", "list").stdout
    assert user.json("session", "list", cwd=user.home) == []
    assert user.json("session", "list", "--all", cwd=user.home)[0]["turn_count"] == 2


def test_resume_branch_and_rewind_give_what_one_sitting_gives(user):
    first, second, third = talk(user, "what is a cart?", "what is tax?", "who logs in?")
    original = first["conversation"]
    branch = int(user.run("session", "branch", original, "--at", 1).stdout)
    user.run("node", "stop")
    resumed = user.json("session", "resume", "--max-tokens", 4, input="what is tax?")
    assert (resumed["conversation"], resumed["text"]) == (branch, second["text"])
    assert resumed["usage"]["cached_tokens"] > first["usage"]["prompt_tokens"] - 64
    user.run("session", "rewind", original)
    (again,) = talk(user, "who logs in?", to=original, options=["--no-cache"])
    assert (again["turn"], again["text"]) == (3, third["text"])
    assert "no turn 9" in user.fails("session", "rewind", original, "--to", 9)
    user.run("session", "rewind", original, "--to", 0)
    assert questions_of(user, original) == []
    assert questions_of(user, branch) == ["what is a cart?", "what is tax?"]


def test_two_terminals_take_turns(user):
    conversation = talk(user, "hello")[0]["conversation"]
    terminals = {
        name: user.start("session", "resume", conversation, *on_tiny(2), stdin=subprocess.PIPE) for name in "ab"
    }
    for name, process in terminals.items():
        process.stdin.write("".join(f"{name}{i}\n" for i in range(3)))
        process.stdin.flush()
    for process in terminals.values():
        process.communicate()
        assert process.returncode == 0
    turns = turns_of(user, conversation)
    assert all(turn["complete"] for turn in turns)
    assert sorted(turn["question"] for turn in turns) == ["a0", "a1", "a2", "b0", "b1", "b2", "hello"]


def test_a_failed_run_is_announced_once_and_can_be_left_out(user):
    user.run("run", "--", "sh", "-c", "echo FAILED; exit 1", check=False)
    for options, times in ([], 1), (["--no-log"], 0):
        assert user.run("chat", *on_tiny(), *options, input="one?\ntwo?\n").stderr.count("which failed") == times
    user.run("run", "--", "true")


def test_on_a_terminal_ctrl_c_ends_only_the_answer(hearth, node):
    faults = EngineFaults(hearth)
    with Terminal(hearth, "chat", *on_tiny()) as terminal:
        terminal.until("1> ")
        terminal.type("first\n")
        terminal.until("2> ")
        node.settle()
        faults.arm("eval", "hold")
        terminal.type("pasted\nlines\n")
        faults.wait_until_held()
        while len(turns_of(hearth, 1)) < 2:
            pass
        assert turns_of(hearth, 1)[1] == {"number": 2, "question": "pasted\nlines", "answer": None, "complete": False}
        terminal.process.send_signal(signal.SIGINT)
        terminal.until("interrupted")
        terminal.type("/retry\n")
        terminal.until("evaluated")
        terminal.type("\x04")
        terminal.until("session resume 1")
        assert terminal.process.wait() == 0
    assert [turn["complete"] for turn in turns_of(hearth, 1)] == [True, True]


def test_removing_a_conversation_removes_its_text_and_state(hearth):
    message = "zanzibar " + prose(1, 300)
    talk(hearth, "stays")
    (first,) = talk(hearth, message)
    assert "no conversation 7" in hearth.fails("session", "rm", 2, 7)
    assert questions_of(hearth, 2) == [message]
    hearth.run("session", "rm", 2)
    assert [each["id"] for each in hearth.json("session", "list")] == [1]
    assert not [path for path in hearth.home.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()]
    (again,) = talk(hearth, message)
    assert again["conversation"] == 3
    assert again["usage"]["evaluated_tokens"] >= first["usage"]["evaluated_tokens"] > 300


def test_conversations_of_a_later_version_are_refused_unharmed(hearth):
    hearth.run("session", "list")
    path = hearth.home / "data" / "conversations" / "conversations.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    assert "later Hearth" in hearth.fails("chat", input="hello")
    assert path.read_bytes() == before


def check_nothing_lost(user, conversation, before, message, printed):
    """Earlier turns are as they were, and an answer that was reported is saved. Returns the turns."""
    after = turns_of(user, conversation)
    assert after[: len(before)] == before
    assert [turn["question"] for turn in after[len(before) :]] in ([], [message])
    if '"conversation":' in printed:
        assert (after[-1]["question"], after[-1]["answer"]) == (message, json.loads(printed.split("\n")[0])["text"])
    return after


@pytest.mark.parametrize("fault", ["fail", "kill", "fill_disk"])
@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.long)])
def test_no_fault_at_any_file_operation_loses_a_conversation(hearth, fault, stride):
    faults = FileFaults(hearth, hearth.home / "data" / "conversations")
    talk(hearth, "hello")
    before = turns_of(hearth, 1)
    for operation in itertools.count(1, stride):
        getattr(faults, fault)(operation)
        done = hearth.run("session", "resume", 1, *on_tiny(1), "--json", input="again", check=False)
        struck = faults.injected
        faults.clear()
        if len(check_nothing_lost(hearth, 1, before, "again", done.stdout)) > 1:
            hearth.run("session", "rewind", 1)
        if not struck:
            break
    assert operation > 10 and done.returncode == 0


@pytest.mark.parametrize("kills", [15, pytest.param(200, marks=pytest.mark.long)])
def test_no_kill_loses_a_conversation(user, kills):
    moments = random.Random(kills)
    conversation = talk(user, "hello")[0]["conversation"]
    turns = turns_of(user, conversation)
    started = time.monotonic()
    talk(user, "how long does a turn take?")
    span = min(time.monotonic() - started, 0.3)
    for kill in range(kills):
        process = user.start("session", "resume", conversation, *on_tiny(2), "--json", stdin=subprocess.PIPE)
        process.stdin.write(f"message {kill}\n")
        process.stdin.flush()
        time.sleep(moments.uniform(0, span))
        process.kill()
        turns = check_nothing_lost(user, conversation, turns, f"message {kill}", process.communicate()[0])
    assert talk(user, "still there?", to=conversation)[0]["turn"] == len(turns) + 1


def test_a_message_is_kept_when_the_model_fails(hearth):
    assert "absent.gguf" in hearth.fails("chat", "--model", "absent.gguf", input="do not lose this")
    assert "do not lose this\n(no answer)" in hearth.run("session", "show").stdout
    assert talk(hearth, "/retry", to=1)[0]["turn"] == 1
