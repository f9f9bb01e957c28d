"""What a workspace puts into a prompt, and what it never does."""

import json
import os
import random
import shutil

import pytest
from support.workspace import CODE, Workspace, paths


@pytest.fixture
def make_workspace(shared_hearth, tmp_path_factory):
    def make(files=CODE):
        workspace = Workspace(shared_hearth, tmp_path_factory.mktemp("a [shop]"))
        workspace.write(files)
        return workspace

    return make


@pytest.fixture
def shop(make_workspace):
    return make_workspace()


def stable(manifest):
    return [(s["kind"], s["path"], s["token_hash"]) for s in manifest["segments"] if s["class"] == "stable"]


def test_stable_segments_come_first_and_are_the_same_for_any_question_folder_and_copy(shop, make_workspace):
    copy = make_workspace()
    for workspace in (shop, copy):
        workspace.commit()
        workspace.run("pin", "cart.py", cwd=workspace.root / "shop")
    first = shop.explain("where is the card charged?")
    assert [s["kind"] for s in first["segments"][:4]] == ["system", "instructions", "map", "pin"]
    assert {s["class"] for s in first["segments"][4:]} == {"volatile"}
    assert first["segments"][-1]["kind"] == "question"
    assert stable(first) == stable(shop.explain("backoff?", cwd=shop.root / "tests")) == stable(copy.explain())


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["bom-crlf", "cr", "utf-16"],
)
def test_how_files_were_saved_is_of_no_account(shop, make_workspace, save):
    other = make_workspace({name: save(text) for name, text in CODE.items()})
    other.commit()
    for workspace in (shop, other):
        workspace.run("pin", "shop/cart.py")
    assert other.prompt("charge_card?") == shop.prompt("charge_card?")


@pytest.mark.parametrize("with_git", [True, False])
def test_what_the_rules_keep_out_reaches_no_part_of_a_prompt(shop, tmp_path, with_git):
    def plant(word):
        code = f"def {word}_charge_card():\n    pass\n"
        key = f"-----BEGIN RSA PRIVATE KEY-----\n{word}\n-----END RSA PRIVATE KEY-----\n"
        secrets = [".env", "shop/.env.local", "a.PEM", "id_ed25519", ".aws/x.py", "secrets.yaml", "secrets/db"]
        shop.write(dict.fromkeys([*secrets, "out/made.py", "shop/local.py"], code))
        shop.write({"blob.py": code + "\0", "shop/card.py": f"# charge_card\n{key}T = 'ghp_{word}{'1' * 36}'\n"})
        (tmp_path / "outside.py").write_text(code)

    shop.write({".gitignore": "\ufeffout/\r\n", "shop/.gitignore": "local.py\n"})
    plant("CANARYOLD")
    (shop.root / "shop/link.py").symlink_to(tmp_path / "outside.py")
    (shop.root / "linked").symlink_to(tmp_path)
    (shop.root / "AGENTS.md").unlink()
    (shop.root / "AGENTS.md").symlink_to(".env")
    if with_git:
        shop.commit()
    plant("CANARYNEW")
    question = "review my changes to charge_card in .env out/made.py shop/link.py linked/outside.py blob.py card.py"
    manifest = shop.explain(question)
    assert "CANARY" not in manifest["prompt"] and "shop/card.py" in paths(manifest, "code")
    reasons = {file["path"]: file["reason"] for file in manifest["files"] if not file["included"]}
    assert [reasons[name] for name in (".env", "out", "blob.py", "linked")] == [
        "named like a secret",
        "ignored",
        "binary",
        "a link",
    ]
    shop.run("pin", ".")
    assert "CANARY" not in shop.prompt(question)


def test_a_repository_cannot_make_hearth_run_anything(shop, tmp_path):
    script = tmp_path / "script"
    script.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    script.chmod(0o755)
    options = f"--_echo=x\n-f {tmp_path}/ran\n--languages=-all\n"
    shop.write({".ctags.d/a.ctags": options, "ctags.d/a.ctags": options, ".gitattributes": "* filter=x diff=x\n"})
    shop.write(dict.fromkeys(["--options=x.py", "-L.py", "$(touch ran).py", 'q"uote.py'], "def odd_one():\n    pass\n"))
    shop.write({"line\nbreak.py": "CANARY", os.fsdecode(b"\xff.py"): "CANARY"})
    shop.commit()
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external", "core.pager"):
        shop.git("config", key, str(script))
    shop.git("config", "core.worktree", str(tmp_path))
    for name in (".git/hooks/post-index-change", "ctags", "git"):
        shutil.copy(script, shop.root / name)
    (shop.root / "piped").mkdir()
    os.mkfifo(shop.root / "piped/.gitignore")
    os.mkfifo(shop.root / "pipe.py")
    shop.write({"shop/billing.py": "def charge_card(amount):\n    return amount * 3\n"})
    shop.run("init", env={"PATH": f".:{os.environ['PATH']}"})
    prompt = shop.prompt("what changed?")
    assert "+    return amount * 3" in prompt and "--options=x.py: odd_one" in prompt and "CANARY" not in prompt
    assert not (tmp_path / "ran").exists() and not (shop.root / "ran").exists()


def test_pins_are_kept_outside_and_checked(shop, tmp_path):
    shop.write({".env": "KEY=CANARY\n", "logo.png": b"\x89PNG\0", "notes.txt": "mine\n", ".gitignore": "notes.txt\n"})
    (tmp_path / "outside").write_text("x")
    (shop.root / "link").symlink_to(tmp_path / "outside")
    before = sorted(shop.root.rglob("*"))
    for path, cause in [(".env", "secret"), ("logo.png", "binary"), ("link", "outside"), ("absent", "no such")]:
        assert cause in shop.fails("pin", "README.md", path)
    assert shop.run("pin").stdout == ""
    assert shop.run("pin", "notes.txt", "shop/cart.py", "./notes.txt").stdout == "notes.txt\nshop/cart.py\n"
    shop.run("pin", "--force", ".env")
    assert paths(shop.explain(), "pin") == ["notes.txt", "shop/cart.py", ".env"]
    assert sorted(shop.root.rglob("*")) == before

    shutil.rmtree(shop.root / "shop")
    assert "shop/cart.py is left out" in shop.explain()["notices"][0]
    assert shop.run("unpin", "shop/cart.py", ".env").stdout == "notes.txt\n"
    assert "not pinned" in shop.fails("unpin", "README.md")
    (shop.root / "notes.txt").unlink()
    (shop.root / "notes.txt").symlink_to(".env")
    assert "CANARY" not in shop.prompt()


def kept_file(shop, name):
    """Finds a file of this workspace in Hearth's home, by the folder that records its root."""
    records = shop.hearth.home.glob("data/workspaces/*/workspace.json")
    folder = next(path.parent.name for path in records if json.loads(path.read_text())["root"] == str(shop.root))
    return next(shop.hearth.home.glob(f"*/workspaces/{folder}/{name}"))


def test_pins_of_a_later_release_are_refused_and_a_damaged_index_is_rebuilt(shop):
    shop.run("init")
    index = kept_file(shop, "index.db")
    index.write_bytes(index.read_bytes()[:4096] + b"\xff" * 40000)
    assert "charge_card" in shop.prompt()
    record = kept_file(shop, "workspace.json")
    later = json.dumps({**json.loads(record.read_text()), "version": 2})
    record.write_text(later)
    assert "later Hearth" in shop.fails("pin", "README.md")
    assert record.read_text() == later


def test_too_much_is_refused_with_counts(shop):
    def refusal(question):
        done = shop.run("ask", question, *shop.target(), "--json", check=False)
        error = json.loads(done.stdout)["error"]
        assert error["code"] == "context_length_exceeded" and error["needed"] > error["available"] == 2048
        assert str(error["needed"]) in error["message"]
        return error["message"]

    assert "question" in refusal("why " * 3000)
    shop.write({"big.txt": "word " * 3000})
    shop.run("pin", "big.txt")
    assert "unpin" in refusal("why?")


def test_seeded_workspaces_always_leave_room_for_the_answer(make_workspace):
    chance = random.Random(1)

    def text(lines):
        return "".join(
            f"def part_{chance.randrange(99)}(x): return '{'é' * chance.randrange(9)}'\n" for _ in range(lines)
        )

    for _ in range(6):
        files = {f"file_{i}.py": text(chance.randrange(200)) for i in range(chance.randrange(1, 60))}
        workspace = make_workspace(
            {**files, "AGENTS.md": text(chance.randrange(200)), "pin": text(chance.randrange(40))}
        )
        workspace.commit()
        workspace.write({"file_0.py": text(100)})
        workspace.run("pin", "pin")
        manifest = workspace.explain("part_7 " * chance.randrange(1, 80), input=text(chance.randrange(900)))
        assert manifest["prompt_tokens"] + manifest["reserved_tokens"] <= 2048


def test_retrieval_knows_identifiers_and_follows_a_trace_to_the_code_under_test(shop):
    assert shop.explain("how is the backoff delay chosen?")["ranked_files"][0] == "shop/retry.py"
    assert shop.explain("where is charge_card defined?")["ranked_files"][0] == "shop/billing.py"
    trace = 'Traceback:\n  File "/ci/build/tests/test_prices.py", line 3, in test_double\nAssertionError\n'
    manifest = shop.explain("why?", input=trace)
    assert manifest["ranked_files"][:2] == ["tests/test_prices.py", "shop/billing.py"]
    assert "shop/billing.py:1-2\n```\ndef charge_card" in manifest["prompt"]
    assert paths(shop.explain("zzz?"), "code") == ["README.md"]


def test_a_long_log_keeps_its_one_failure_among_noise(shop):
    lines = [f"test_error_{i} PASSED" if i % 9 else f"ERROR: retry {i:x}1 timed out" for i in range(40000)]
    lines[17001:17001] = ["\x1b[31mshop/retry.py:2: ZeroDivisionError\x1b[0m: boom\r", "  the next line"]
    manifest = shop.explain("why?", input="\n".join(lines))
    assert "shop/retry.py:2: ZeroDivisionError: boom\n  the next line\n" in manifest["prompt"]
    assert "[...]" in manifest["prompt"] and "condensed" in manifest["notices"][0]
    assert manifest["ranked_files"][0] == "shop/retry.py"


def test_many_alike_failures_leave_room_for_the_details_of_one(shop):
    details = ["    value = charge_card(2)", ">   assert value == 5", "E   assert 4 == 5"]
    names = [f"test_{a}_{b}" for a in "abcdefghijklmnopqrst" for b in "abcdefghijklmnopqrst"]
    summary = [f"FAILED tests/test_prices.py::{name} - AssertionError" for name in names]
    assert "\n".join(details) in shop.prompt("why?", input="\n".join([*summary, *details, *summary]))


FEES = {
    "shop/fees.py": (
        'def fee_for(weight):\n    """The fee.\n\n    PROSE\n\n    """\n    check_weight(weight)\n'
        "    rate = lookup_rate(weight)\n    rate += 1\n    rate *= 2\n    return rate\n"
    ),
    "shop/rates.py": "def lookup_rate(w):\n    rate = 3\n    if w > 9:\n        rate = 5\n    return rate\n",
    "shop/limits.py": 'def too_heavy():\n    raise ValueError("no parcel may weigh that much")\n',
    "shop/scale.py": "def weigh(parcel):\n    if parcel < 30:\n        too_heavy()\n",
    "tests/test_fees.py": "def test_small():\n    fee = fee_for(1)\n    assert fee == 7\n",
    "tests/checks.py": "def check_same(got, wanted):\n    assert got == wanted\n",
    **{f"tests/test_other_{i}.py": "def test_fails():\n    assert fee == small\n" for i in range(9)},
}
REPORTS = {
    "pytest": ">       assert fee == 7\nE       assert 8 == 7\n\ntests/test_fees.py:3: AssertionError\n",
    "go": "--- FAIL: test_small (0.00s)\n    test_fees.py:3: got 8 == 7\n",
    "tap": "  not ok 3 - small\n    location: '{root}/tests/test_fees.py:3:5'\n    error: |-\n      8 == 7\n",
    "cargo": "thread 'test_small' panicked at tests/test_fees.py:3:5:\n8 == 7\n",
    "helper": "--- FAIL: test_small (0.00s)\n    tests/checks.py:2: got 8 == 7\n",
    "name only": "FAILED test_small: 8 == 7\n",
}


@pytest.mark.parametrize("runner", REPORTS)
def test_a_failure_leads_from_its_test_along_calls_and_to_no_other_test(make_workspace, runner):
    shop = make_workspace({**CODE, **FEES})
    root = shop.root
    passed = "".join(
        f"  # Subtest: an error is no failure {i}\n  ok {i} - an error is no failure\n" for i in range(400)
    )
    manifest = shop.explain("find why this test fails", input=passed + REPORTS[runner].format(root=root) + passed)
    first, *middle, last = (path for path in paths(manifest, "code") if path != "tests/checks.py")
    assert (first, last) == ("tests/test_fees.py", "shop/fees.py")
    assert "shop/rates.py" in middle and not any("other" in path for path in middle)
    prompt = manifest["prompt"]
    assert "8 == 7" in prompt and "shop/fees.py:7-11, in fee_for\n" in prompt
    assert "PROSE" not in prompt and str(root) not in prompt and prompt.count("is no failure") <= 3


def test_a_message_leads_to_the_code_that_has_it_and_to_its_caller(make_workspace):
    shop = make_workspace({**CODE, **FEES})
    manifest = shop.explain("why?", input="fatal: no parcel may weigh that much\n")
    assert set(paths(manifest, "code")[-2:]) == {"shop/limits.py", "shop/scale.py"}


def test_questions_on_one_failure_start_alike_and_another_subject_is_still_found(make_workspace):
    shop = make_workspace({**CODE, **FEES})
    why, other = (shop.prompt(text, input=REPORTS["pytest"]) for text in ("why does it fail?", "where is the backoff?"))
    assert other.startswith(why[: why.index("Question:")])
    assert "def nextBackoffDelay" in other and "def nextBackoffDelay" not in why


def test_the_last_run_joins_while_it_fails(shop):
    shop.run("run", "--", "sh", "-c", "echo FAILED badly; exit 3", check=False)
    assert "FAILED badly\n[exit code 3]" in shop.prompt("why?")
    shop.run("run", "--", "true")
    assert "FAILED" not in shop.prompt("why?")


def test_the_index_follows_edits_that_keep_size_and_time(shop):
    path = shop.root / "shop/billing.py"
    shop.explain()
    times = path.stat()
    path.write_text(path.read_text().replace("charge_card", "refund_card"))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    (shop.root / "shop/retry.py").unlink()
    shop.write({"shop/retry.py/inner.py": "x = 1\n"})
    ranked = shop.explain("refund")["ranked_files"]
    assert ranked[0] == "shop/billing.py" and "shop/retry.py/inner.py" in ranked and "shop/retry.py" not in ranked


def test_a_branch_finds_its_prefix_again(shop):
    shop.commit()
    shop.run("pin", "shop/cart.py")
    shop.run("ask", "hello", *shop.target(), "--max-tokens", 1)
    main = stable(shop.explain())
    shop.git("switch", "-c", "other")
    shop.write({"shop/cart.py": "".join(f"def step_{i}(): pass\n" for i in range(60))})
    shop.commit("Rewrite the cart")
    shop.run("ask", "hello", *shop.target(), "--max-tokens", 1)
    assert stable(shop.explain()) != main
    shop.git("switch", "main")
    back = shop.explain()
    assert stable(back) == main and not paths(back, "change")
    assert all(segment["status"] != "new" for segment in back["segments"][:3])


def test_the_map_of_a_large_workspace_favours_what_is_referenced(make_workspace):
    files = {f"user_{i}.py": f"def job_number_{i}():\n    return open_ledger()\n" for i in range(400)}
    workspace = make_workspace({**files, "zz/ledger.py": "def open_ledger():\n    pass\n"})
    prompt = workspace.prompt()
    assert "zz/ledger.py: open_ledger\n(and more files)" in prompt
