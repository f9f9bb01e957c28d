"""Where a workspace ends: other repositories inside it, the home folder, and copies of secrets."""

import random
import shutil

import pytest
from support.workspace import CODE, Workspace, paths

PRIVATE = "def CANARY_charge_card():\n    pass\n"
QUESTION = "review my changes to charge_card"


@pytest.fixture
def shop(shared_hearth, tmp_path):
    workspace = Workspace(shared_hearth, tmp_path / "shop")
    workspace.write(CODE)
    return workspace


def test_copies_and_variants_of_secret_files_stay_out(shop):
    copies = ["secrets.yaml.bak", "site.key.old.1", ".netrc~", "#.env#", "prod.tfvars.orig", "a.tfstate.1712.backup"]
    variants = ["db-secret.yaml", "application_default_credentials.json", "ci_accessKeys.csv", "Secrets/db.txt"]
    ordinary = ["secrets.py", "secretary.txt", "notes.txt.bak", "my.key.rs", "~", "#", "hearth.1"]
    shop.write({**dict.fromkeys(copies + variants, PRIVATE), **dict.fromkeys(ordinary, "text\n")})
    manifest = shop.explain(QUESTION)
    assert {file["path"] for file in manifest["files"] if "like a secret" in file["reason"]} == {*copies, *variants}
    assert "CANARY" not in manifest["prompt"]


@pytest.mark.parametrize("kind", ["clone", "submodule", "worktree"])
def test_a_repository_inside_keeps_its_own_excludes_and_is_no_uncommitted_change(shop, tmp_path, kind):
    shop.commit()
    library = Workspace(shop.hearth, tmp_path / "library")
    library.write({"fees.py": "def fee():\n    return charge_card(1)\n"})
    library.commit()
    if kind == "worktree":
        library.git("worktree", "add", shop.root / "lib")
    else:
        verb = ["clone"] if kind == "clone" else ["submodule", "add"]
        shop.git("-c", "protocol.file.allow=always", *verb, library.root, "lib")
    shop.write({"lib/mine.py": PRIVATE})
    assert "CANARY" in shop.prompt(QUESTION)
    git_folder = {"clone": "lib/.git", "submodule": ".git/modules/lib", "worktree": "../library/.git"}[kind]
    shop.write({f"{git_folder}/info/exclude": "/mine.py\n"})
    manifest = shop.explain(QUESTION)
    assert "CANARY" not in manifest["prompt"]
    assert "lib/fees.py" in paths(manifest, "code") and "lib/fees.py" not in paths(manifest, "diff")


@pytest.mark.parametrize("extension", ["objectFormat = sha256", "refStorage = reftable", "partialClone = origin"])
def test_excludes_count_in_a_repository_of_another_format(shop, extension):
    shop.git("init")
    config = f"[core]\nrepositoryFormatVersion = 1\n[extensions]\n{extension}\n"
    shop.write({".git/config": config, "mine.py": PRIVATE})
    assert "CANARY" in shop.prompt(QUESTION)
    shop.write({".git/info/exclude": "mine.py\n"})
    assert "CANARY" not in shop.prompt(QUESTION)


def test_hidden_entries_of_the_home_folder_and_global_excludes_stay_out(hearth, tmp_path):
    home = Workspace(hearth, tmp_path / "me")
    hearth.env.update(HOME=str(home.root), XDG_CONFIG_HOME=str(home.root / ".config"))
    home.write(dict.fromkeys([".bashrc", ".config/tool/login.py", "shop/mine.py"], PRIVATE))
    home.write({**CODE, ".config/git/ignore": "mine.py\n", "shop/.hooks.py": "def before_charge_card(): pass\n"})
    for root in (home.root, tmp_path):
        prompt = Workspace(hearth, root).prompt(QUESTION)
        assert "CANARY" not in prompt and "before_charge_card" in prompt
    assert "CANARY" in Workspace(hearth, home.root / ".config/tool").prompt(QUESTION)


def random_rule(chance):
    parts = chance.choices(
        ["a", "b", "a.c", "B.c", "a b", "*", "*.c", "**", "?", "[ab]*"], k=chance.choice([1, 1, 2, 3])
    )
    return chance.choice(["", "", "!", "!", "/", "!/"]) + "/".join(parts) + chance.choice(["", "", "", "/", " ", "\r"])


def random_tree(chance, folder, depth):
    files = {f"{folder}.gitignore": "\n".join(random_rule(chance) for _ in range(chance.randrange(4)))}
    for part in ("a", "b", "a.c", "B.c", "b.c", "a b"):
        is_folder = depth > 0 and chance.random() < 0.3
        files |= random_tree(chance, f"{folder}{part}/", depth - 1) if is_folder else {folder + part: "text\n"}
    return files


@pytest.mark.parametrize("ignores_case", [False, True])
def test_seeded_trees_are_ignored_just_as_git_does(shop, ignores_case):
    chance = random.Random(ignores_case)
    shop.git("init")
    shop.git("config", "core.ignoreCase", str(ignores_case))
    shop.git("config", "core.excludesFile", ".git/mine")
    for _ in range(20):
        shutil.rmtree(shop.root / "shop")
        # The manifest ranks 50 files.
        shop.write(dict(list(random_tree(chance, "shop/", 2).items())[:45]))
        shop.write({name: random_rule(chance) for name in (".git/mine", ".git/info/exclude", ".gitignore")})
        listed = shop.git("ls-files", "--others", "--exclude-standard", "-z").split("\0")[:-1]
        assert sorted(shop.explain("text")["ranked_files"]) == sorted(listed)


def test_a_large_folder_is_named_while_it_is_searched(shop):
    shop.write({".gitignore": "*.o\n", **{f"{i}.o": "" for i in range(1100)}})
    assert f"so far in {shop.root}" in shop.run("init").stderr


def test_deletions_are_among_the_changes(shop):
    shop.write({".env": "KEY=1\n"})
    shop.commit()
    shutil.rmtree(shop.root / "tests")
    (shop.root / ".env").unlink()
    assert "Uncommitted deletions: tests/test_prices.py\n" in shop.prompt(QUESTION)
    shop.git("config", "core.sparseCheckout", "true")
    assert "deletions" not in shop.prompt(QUESTION)


def test_an_ignored_folder_is_refused_as_a_pin(shop):
    shop.write({".gitignore": "out/\n", "out/made/a.py": PRIVATE})
    for folder in ("out", "out/made"):
        assert "pin its files by name" in shop.fails("pin", folder)
    assert shop.run("pin", "out/made/a.py").stdout == "out/made/a.py\n"
