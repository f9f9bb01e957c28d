"""`edit`: what is shown, what is written, and what is refused. tests/unit/test_patch.c covers the format."""

import itertools
import os
import re
import subprocess

import pytest
from support.cli import FILES, Terminal, make_repository, on_tiny
from support.faults import FileFaults


def block(name, search, replace):
    return f"File: {name}\n<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n"


RAISE_TAX = block("shop/tax.py", "TAX_PERCENT = 19\n", "TAX_PERCENT = 21\n")
THREE_FILES = (
    RAISE_TAX
    + block("docs/new/tax.md", "", "It is 21.\n")
    + block("./shop/cart.py", "def cart_total(items):\n", "def total(items):\n")
)


@pytest.fixture
def user(hearth):
    make_repository(hearth.folder)
    return hearth


def apply(user, blocks, **options):
    return user.run("edit", "--patch", "-", "--yes", input=blocks, **options)


def refusal(user, blocks):
    return user.fails("edit", "--patch", "-", "--yes", input=blocks)


def tree(user):
    paths = (path for path in user.folder.rglob("*") if ".git" not in path.parts)
    return {path: (path.read_bytes() if path.is_file() else None, path.lstat().st_mode) for path in paths}


def test_an_edit_is_what_its_diff_says_and_undo_takes_it_back(user):
    (user.folder / "shop/tax.py").chmod(0o751)
    before = tree(user)
    proposal = user.json("edit", "--patch", "-", input=THREE_FILES)
    assert (proposal["files"], proposal["applied"]) == (["shop/tax.py", "docs/new/tax.md", "shop/cart.py"], False)
    assert "--yes" in user.fails("edit", "--patch", "-", input=THREE_FILES)
    assert tree(user) == before
    assert apply(user, THREE_FILES, cwd=user.folder / "shop").stdout == proposal["diff"]
    subprocess.run(["git", "apply", "--check", "-R"], input=proposal["diff"].encode(), cwd=user.folder, check=True)
    assert (user.folder / "shop/tax.py").stat().st_mode & 0o777 == 0o751
    apply(user, block("shop/tax.py", "TAX_PERCENT = 21\n", "TAX_PERCENT = 7\n"))
    assert user.run("edit", "--undo").stdout == "Restored shop/tax.py\n"
    user.run("edit", "--undo")
    assert tree(user) == before
    assert "no edit to undo" in user.fails("edit", "--undo")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_keeps_its_encoding_and_line_ends(user, encoding):
    path = user.folder / "café 'x'.py"
    path.write_bytes("# café\r\na = 1\r\nb = 2".encode(encoding))
    apply(user, block(path.name, "b = 2\n", "b = 3\nc = 4\n"))
    assert path.read_bytes() == "# café\r\na = 1\r\nb = 3\r\nc = 4".encode(encoding)


def test_only_ordinary_files_of_the_workspace_are_written(user):
    outside = user.folder.parent / "outside"
    outside.mkdir()
    (user.folder / "link").symlink_to(outside)
    (user.folder / "alias.py").symlink_to("shop/tax.py")
    (user.folder / "picture.png").write_bytes(b"a\n\0\0")
    (user.folder / "shop/login.py").chmod(0o444)
    os.mkfifo(user.folder / "queue")
    before = tree(user)
    for name, said in {
        "../outside/a.py": "outside the workspace",
        f"{outside}/a.py": "inside the workspace",
        "link/a.py": "link",
        "alias.py": "link",
        ".git/hooks/pre-commit": ".git",
        "shop/.GIT/config": ".git",
        ".env": "secret",
        "picture.png": "not a text file",
        "shop": "folder",
        "queue": "not a regular file",
        "shop/login.py": "read-only",
        "shop/cart.py": "exists already",
    }.items():
        assert said in refusal(user, RAISE_TAX + block(name, "", "x\n")), name
    assert tree(user) == before
    assert not list(outside.iterdir())


def test_a_secret_in_a_file_is_not_overwritten_by_its_stand_in(user):
    line = 'TOKEN = "ghp_' + "a1B2" * 9 + '"\n'
    (user.folder / "shop/tax.py").write_text(line + "TAX_PERCENT = 19\n")
    prompt = user.run("node", "explain-context", "TOKEN and TAX_PERCENT?", "--prompt", *on_tiny()).stdout
    seen = next(each for each in prompt.splitlines(keepends=True) if 'TOKEN = "' in each)
    seen = seen[seen.index("TOKEN") :]
    assert "secret" in refusal(user, block("shop/tax.py", seen, seen.replace("TOKEN", "KEY")))
    apply(user, block("shop/tax.py", seen + "TAX_PERCENT = 19\n", seen + "TAX_PERCENT = 21\n"))
    assert (user.folder / "shop/tax.py").read_text() == line + "TAX_PERCENT = 21\n"


@pytest.mark.parametrize(
    ("reply", "meanwhile", "said"), [("y", "", "Changed 3"), ("", "", "Nothing"), ("y", "#\n", "since")]
)
def test_a_terminal_is_asked_first(user, reply, meanwhile, said):
    (user.home.parent / "blocks").write_text(THREE_FILES)
    with Terminal(user, "edit", "--patch", user.home.parent / "blocks") as terminal:
        assert "\x1b[32m+TAX_PERCENT = 21" in terminal.until("[y/N]")
        (user.folder / "shop/cart.py").write_text(FILES["shop/cart.py"] + meanwhile)
        terminal.type(reply + "\n")
        terminal.until(said)
        applied = terminal.process.wait() == 0
    assert applied == (said == "Changed 3") == ("21" in (user.folder / "shop/tax.py").read_text())


def test_undo_keeps_later_work(user):
    apply(user, THREE_FILES)
    (user.folder / "shop/cart.py").write_text("mine\n")
    before = tree(user)
    assert "shop/cart.py has changed" in user.fails("edit", "--undo")
    assert tree(user) == before


@pytest.mark.parametrize("fault", ["fail", "kill", "fill_disk"])
@pytest.mark.parametrize("stride", [17, pytest.param(1, marks=pytest.mark.long)])
def test_a_fault_at_any_file_operation_changes_all_files_or_none(user, fault, stride):
    before = tree(user)
    apply(user, THREE_FILES)
    after = tree(user)
    user.run("edit", "--undo")
    faults = FileFaults(user, user.home.parent)
    for operation in itertools.count(1, stride):
        getattr(faults, fault)(operation)
        done = apply(user, THREE_FILES, check=False)
        struck = faults.injected
        faults.clear()
        if done.returncode == 0:
            assert tree(user) == after
        elif done.returncode > 0 and "unfinished" not in done.stderr:
            assert tree(user) == before, done.stderr
        user.run("edit", "--undo", check=False)
        assert tree(user) == before
        if not struck:
            break
    assert operation > 10


def test_even_a_random_model_quotes_only_real_lines(user):
    before = tree(user)
    for seed in range(3):
        done = user.run("edit", "raise the tax", *on_tiny(60), "--temperature", 2, "--seed", seed, "--yes", check=False)
        proposal = re.search(r"File: (.*)\n<<<<<<< SEARCH\n((?s:.*?))\n(=|The answer was cut short)", done.stderr)
        assert proposal[2] in FILES[proposal[1]]
        assert done.returncode == 1
    assert tree(user) == before
