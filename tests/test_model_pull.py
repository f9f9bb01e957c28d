"""model pull, list and rm, against a hub on this machine."""

import hashlib
import json
import random
import re
import signal
import time
from pathlib import Path

import pytest
from support.build import ROOT
from support.hub import COMMIT, Hub
from support.models import model_path

REPOSITORY = "maker/Small-GGUF"
FILE = "small-Q8_0.gguf"
CATALOG = json.loads((ROOT / "share/hearth/catalog.json").read_text())


@pytest.fixture(scope="module")
def model():
    return model_path("tiny_spm").read_bytes()


@pytest.fixture
def hub(hearth, model):
    with Hub({REPOSITORY: {"README.md": b"words", FILE: model}}) as server:
        hearth.env = {key: value for key, value in hearth.env.items() if not key.lower().endswith("_proxy")}
        hearth.env.update(HF_ENDPOINT=server.address + "/", HF_TOKEN="")
        yield server


def pull(hearth, *arguments, **options):
    return hearth.json("model", "pull", *(arguments or [REPOSITORY]), **options)


def installed(hearth):
    return [entry["id"] for entry in hearth.json("model", "list")["models"]]


def partial(hearth):
    return hearth.home / f"data/models/small/.download-{COMMIT}" / FILE


def test_pull_list_and_remove(hearth, hub, model):
    pulled = pull(hearth)
    assert Path(pulled["path"]).read_bytes() == model
    assert pulled["record"]["source"] == {"repository": REPOSITORY, "revision": COMMIT}
    assert pulled["record"]["files"][0]["sha256"] == hashlib.sha256(model).hexdigest()
    assert re.search(r"small +gguf +q8_0 .* mit +yes", hearth.run("model", "list").stdout)
    assert pull(hearth) == pulled
    assert len(hub.ranges()) == 1
    assert hearth.json("model", "rm", "Small") == {"removed": ["small:gguf:q8_0"]}
    assert not (hearth.home / "data/models/small").exists()
    assert "no installed model" in hearth.fails("model", "rm", "small")


def test_a_break_resumes(hearth, hub, model):
    hub.faults = ["break"]
    assert Path(pull(hearth)["path"]).read_bytes() == model
    assert hub.ranges() == [None, f"bytes={len(model) * 6 // 10}-"]


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_passing_faults_ends_in_the_right_bytes(hearth, hub, model, seed):
    choose = random.Random(seed).choice
    hub.faults = ["break", choose(["break", 503]), choose(["break", 429]), ["ignore range", None][seed % 2]]
    assert Path(pull(hearth)["path"]).read_bytes() == model
    assert not hub.faults


def test_a_later_run_resumes(hearth, hub, model):
    hub.faults = ["break", 500, 500, 500]
    assert "HTTP 500" in hearth.fails("model", "pull", REPOSITORY)
    assert installed(hearth) == []
    assert Path(pull(hearth)["path"]).read_bytes() == model
    assert hub.ranges()[-1] == f"bytes={len(model) * 6 // 10}-"


@pytest.mark.parametrize("size", [1000, 10_000_000])
def test_a_damaged_earlier_part_is_fetched_again(hearth, hub, model, size):
    partial(hearth).parent.mkdir(parents=True)
    partial(hearth).write_bytes(b"x" * size)
    assert Path(pull(hearth)["path"]).read_bytes() == model


@pytest.mark.parametrize("fault, message", [("damage", "does not match its hash"), ("too long", "than it listed")])
@pytest.mark.parametrize("size", [100, None], ids=["git blob", "large file"])
def test_wrong_bytes_are_never_installed(hearth, hub, model, fault, message, size):
    hub.repositories[REPOSITORY][FILE] = model[:size]
    hub.faults = [fault]
    assert message in hearth.fails("model", "pull", REPOSITORY)
    assert installed(hearth) == []


def test_a_file_that_is_no_model_is_not_installed(hearth, hub, model):
    hub.repositories[REPOSITORY][FILE] = model[: len(model) // 2]
    assert "cut off" in hearth.fails("model", "pull", REPOSITORY)
    assert installed(hearth) == []


def test_too_little_room_is_refused_before_any_download(hearth, hub):
    hub.repositories[REPOSITORY] = {f"small-q8_0-{part:05}-of-00200.gguf": b"" for part in range(1, 201)}
    hub.listed = {"size": 2**40}
    error = pull(hearth, check=False)["error"]
    assert (error["code"], error["needed"], hub.ranges()) == ("disk_full", 200 * 2**40, [])


def test_the_disk_fills_on_the_way(hearth, hub):
    partial(hearth).parent.mkdir(parents=True)
    partial(hearth).symlink_to("/dev/full")
    assert "no space left" in hearth.fails("model", "pull", REPOSITORY)
    assert installed(hearth) == []


def test_ctrl_c_keeps_the_part_and_a_waiting_pull_finishes_it(hearth, hub, model):
    hub.faults = ["stall"]
    part = len(model) * 6 // 10
    first = hearth.start("model", "pull", REPOSITORY)
    while not partial(hearth).exists() or partial(hearth).stat().st_size < part:
        assert first.poll() is None
        time.sleep(0.01)
    assert "another process" in hearth.fails("model", "rm", "small")
    second = hearth.start("model", "pull", REPOSITORY)
    assert "waiting" in second.stderr.readline()
    first.send_signal(signal.SIGINT)
    first.communicate()
    second.communicate()
    assert (first.returncode != 0, second.returncode) == (True, 0)
    assert hub.ranges() == [None, f"bytes={part}-"]


def test_the_token_goes_to_the_hub_alone(hearth, hub):
    hub.token = "hf_secret"
    assert "HF_TOKEN" in hearth.fails("model", "pull", REPOSITORY)
    with Hub(hub.repositories) as hub.storage:
        pull(hearth, env={"HF_TOKEN": "hf_secret\r\n"})
        assert [headers["Authorization"] for _, headers in hub.storage.requests] == [None]


def test_a_listing_may_not_go_on_at_another_host(hearth, hub):
    hub.repositories[REPOSITORY].update(a=b"", b=b"")
    with Hub(hub.repositories) as other:
        hub.next_host = other.address
        assert "another host" in hearth.fails("model", "pull", REPOSITORY)
        assert other.requests == []


def test_a_proxy_is_used(hearth, hub):
    with Hub(hub.repositories) as proxy:
        pull(hearth, env={"http_proxy": proxy.address})
        assert hub.requests == []
        assert all(path.startswith(hub.address) for path, _ in proxy.requests)


@pytest.mark.parametrize("path", ["../../up", "a/../../up", "{folder}/up", "a\\..\\up", "c:up", "a//up", "\x1b[2Jup"])
def test_hostile_file_names_are_refused(hearth, hub, model, path):
    hub.repositories[REPOSITORY] = {path.format(folder=hearth.folder) + ".gguf": model}
    message = hearth.fails("model", "pull", REPOSITORY)
    assert "unsafe name" in message and "\x1b" not in message
    assert not list(hearth.home.parent.rglob("*.gguf"))


def test_a_hostile_commit_is_refused(hearth, hub):
    hub.commit = "../" * 13 + "x"
    assert "did not give revision" in hearth.fails("model", "pull", REPOSITORY)


def test_weights_are_chosen_from_the_file_names(hearth, hub, model):
    names = ["mmproj-q4_0", "small.Q4_K_M", "small-fp16", "dir é/small #1 -Q4_0", "small-IQ2_XS"]
    hub.repositories[REPOSITORY] = {f"{name}.gguf": model for name in names}
    assert pull(hearth, REPOSITORY + ":Q4_K_M")["path"].endswith("small.Q4_K_M.gguf")
    assert pull(hearth)["path"].endswith("small #1 -Q4_0.gguf")
    assert "gguf:f16, gguf:q4_0, gguf:iq2_xs" in hearth.fails("model", "pull", REPOSITORY, "--weights", "q8_0")
    assert installed(hearth) == ["small:gguf:q4_0", "small:gguf:q4_k_m"]
    hearth.run("model", "rm", "small:q4_0")
    assert installed(hearth) == ["small:gguf:q4_k_m"]


@pytest.mark.parametrize("name, folder", [("openvino", ""), ("onnx", "cpu_and_mobile/cpu-int4-rtn/")])
def test_a_prebuilt_folder_is_pulled(hearth, hub, name, folder):
    files = {file.name: file.read_bytes() for file in model_path(name).iterdir()}
    others = {f"{folder}modeling.py": b"", "cuda/genai_config.json": b""}
    hub.repositories["maker/small-int4"] = {**others, **{folder + file: content for file, content in files.items()}}
    pulled = pull(hearth, "maker/small-int4")
    assert pulled["id"] == f"small-int4:{name}:int4"
    assert {file.name: file.read_bytes() for file in Path(pulled["path"]).iterdir()} == files


def test_a_new_commit_replaces_a_model_and_another_maker_does_not(hearth, hub):
    pull(hearth)
    hub.commit = "1" * 40
    assert pull(hearth)["record"]["source"]["revision"] == hub.commit
    hub.repositories["other/small"] = hub.repositories[REPOSITORY]
    assert "--name" in hearth.fails("model", "pull", "other/small")
    pull(hearth, "other/small", "--name", "Second")
    assert installed(hearth) == ["second:gguf:q8_0", "small:gguf:q8_0"]


def test_pulling_again_mends_a_cut_off_file(hearth, hub, model):
    path = Path(pull(hearth)["path"])
    path.write_bytes(model[:100])
    pull(hearth)
    assert path.read_bytes() == model


def test_a_later_record_is_left_alone(hearth, hub):
    record = Path(pull(hearth)["path"]).parents[1] / "record.json"
    record.write_text('{"version": 2}')
    assert "later Hearth" in hearth.fails("model", "pull", REPOSITORY)
    assert record.read_text() == '{"version": 2}'


def test_without_a_name_the_catalog_is_walked(hearth, hub):
    last = CATALOG[-1]
    hub.repositories[last["safetensors"]["repository"]] = hub.repositories[REPOSITORY]
    done = hearth.run("model", "pull", "--json")
    assert "passing over smollm2-360m-instruct: the hub refuses" in done.stderr
    assert json.loads(done.stdout)["record"]["source"] == last["safetensors"]
    hub.requests.clear()
    hearth.run("model", "pull")
    hearth.run("model", "pull", last["name"])
    assert hub.requests == []


def test_the_walk_passes_over_what_the_disk_cannot_take(hearth, hub):
    hub.repositories[CATALOG[-1]["safetensors"]["repository"]] = {f"{part}.safetensors": b"" for part in range(200)}
    hub.listed = {"size": 2**40}
    assert "passing over smollm2-135m-instruct: this needs" in hearth.fails("model", "pull")


@pytest.mark.parametrize("name", ["..", "../x", "a/b/c", "a/..", "nothing", "a/b:x:y", "a/b?c", "a" * 5000])
def test_bad_names_reach_neither_hub_nor_disk(hearth, hub, name):
    pull(hearth)
    hub.requests.clear()
    hearth.fails("model", "pull", name)
    hearth.fails("model", "rm", name)
    assert (hub.requests, installed(hearth)) == ([], ["small:gguf:q8_0"])
