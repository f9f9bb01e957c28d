"""The zip for Windows x64 under Wine, with Microsoft's DLLs and the real model."""

import json
import os
import re
import shutil
import subprocess
import termios
import zipfile
from pathlib import Path

import pytest
from support.build import ROOT
from support.cli import FILES, Terminal, make_repository
from support.hub import Hub
from support.models import model_path
from support.node import wait_until
from support.server import Server, user
from support.wine import WindowsHearth, windows_path

BUILD = ROOT / os.environ["HEARTH_WINDOWS_BUILD"]
MODEL = model_path("onnx")
ON_MODEL = ["--model", MODEL, "--threads", 1, "--ctx", 2048]
CATALOG = "windowsml/lib/Microsoft.Windows.AI.MachineLearning.dll"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs") / "Programme für 日本"
    zipfile.ZipFile(next(BUILD.glob("hearth-*.zip"))).extractall(folder)
    return next(folder.iterdir())


@pytest.fixture
def hearth(tmp_path, tree):
    (tmp_path / "wörk 作").mkdir()
    windows = WindowsHearth(tmp_path / "höme 家", tmp_path / "wörk 作", tree)
    yield windows
    windows.run("node", "stop")


def ask(hearth, question, *options, **how):
    return hearth.json("ask", question, *ON_MODEL, "--max-tokens", 12, "--temperature", 0, *options, **how)


def onnx_runtime(hearth, **how):
    return next(each for each in hearth.json("silicon", "probe", **how)["runtimes"] if each["backend"] == "ortgenai")


@pytest.mark.parametrize(
    "name", ["system_calls", "test_json_fast", "test_patch", "test_refine", "test_sampler", "test_workspace_text"]
)
def test_program(hearth, name):
    assert "PASSED" in hearth.run_program(BUILD / f"tests/{name}.exe").stderr


def test_the_engine_keeps_its_contract(hearth):
    hearth.run_program(BUILD / "tests/contract_suite.exe", MODEL, 8, 1, "cpu", "f16")
    found = json.loads((hearth.folder / "subject.json").read_text())["capabilities"]
    assert (found["os"], found["can_append_tokens"], found["can_remove_tail"]) == ("windows", True, True)


def test_the_library_answers_and_reuses_its_notes(hearth, tree):
    example = Path(shutil.copy(BUILD / "examples/two_questions.exe", tree / "bin"))
    notes = "Notes on the service. " * 40 + "The server listens on port 8417."
    output = hearth.run_program(example, MODEL, notes, "Which port?", "What is the port number?").stdout
    first, second = map(int, re.findall(r"\[(\d+) cached", output))
    assert "8417" in output
    assert first == 0 < second


def test_the_probe_reads_this_machine(hearth):
    probe = hearth.json("silicon", "probe")
    assert (probe["os"], probe["arch"]) == ("windows", "x86_64")
    assert probe["memory"]["total_bytes"] == pytest.approx(
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE"), 0.01
    )
    assert probe["devices"][0]["threads"] == os.cpu_count()
    assert {each["backend"] for each in probe["runtimes"] if each["available"]} == {"ortgenai"}
    assert "install the windowsml wheel" in hearth.run("silicon", "probe", "--json").stdout


def test_the_probe_finds_what_drivers_have_registered(hearth):
    device_class, system = "{f01a9d53-3ff6-48d2-9f97-c8a7004be10c}", "HKLM\\System\\CurrentControlSet"
    device = f"{system}\\Enum\\PCI\\VEN_8086&DEV_7D1D&SUBSYS_00000000&REV_04\\0"
    values = {"ClassGUID": device_class, "DeviceDesc": "AI Boost", "Service": "npu", "Driver": f"{device_class}\\0000"}
    for name, value in values.items():
        hearth.run_program("reg", "add", device, "/v", name, "/d", value, "/f")
    driver = f"{system}\\Control\\Class\\{device_class}\\0000"
    hearth.run_program("reg", "add", driver, "/v", "DriverVersion", "/d", "32.0.1", "/f")
    npu = hearth.json("silicon", "probe")["devices"][-1]
    hearth.run_program("reg", "delete", device, "/f")
    assert (npu["class"], npu["name"], npu["description"]) == ("npu", "Intel NPU 8086:7d1d", "AI Boost")
    assert (npu["driver"], npu["driver_version"]) == ("npu", "32.0.1")


def test_microsofts_catalog_loads_and_says_what_wine_lacks(hearth):
    runtime = onnx_runtime(hearth, env={"ORTGENAI_ROOT": windows_path(os.environ["ORTGENAI_ROOT"])})
    assert runtime["providers"] == ["CPU"]
    assert not re.search("windowsml wheel|cannot be loaded", str(runtime["known_limitations"]))


def test_windows_ml_downloads_nothing_and_names_a_broken_provider(hearth, tree, tmp_path):
    root = Path(shutil.copytree(tree / "lib/hearth/ortgenai", tmp_path / "wheels"))
    (root / CATALOG).parent.mkdir(parents=True)
    shutil.copy(BUILD / "tests/fake_windows_ml.dll", root / CATALOG)
    absent, broken = onnx_runtime(hearth, env={"ORTGENAI_ROOT": windows_path(root)})["known_limitations"][-2:]
    assert re.match("QNN.*not installed", absent)
    assert re.match(r"VitisAI.*could not load.*goné\\vitis.dll", broken)


def test_dlls_in_the_workspace_or_on_the_path_are_not_loaded(hearth):
    for name in ("onnxruntime", "onnxruntime-genai", "onnxruntime_providers_shared", "ortgenai"):
        shutil.copy(BUILD / "tests/fake_windows_ml.dll", hearth.folder / f"{name}.dll")
    assert onnx_runtime(hearth, env={"WINEPATH": windows_path(hearth.folder)})["available"]


def test_certify_finds_warm_equal_to_cold(hearth):
    report = hearth.json("silicon", "certify", "--model", MODEL, "--threads", 1, "--ctx", 1024, "--no-tasks")
    assert report["os"] == "windows"
    assert {name for name, tier in report["tiers"].items() if tier["status"] == "passed"} == {"A0", "A1", "A2", "A6"}


def test_the_node_answers_from_a_workspace_and_keeps_it_warm(hearth):
    make_repository(hearth.folder)
    (hearth.folder / ".gitignore").write_text("build/\n")
    (hearth.folder / "build").mkdir()
    assert hearth.json("init")["symbols"] >= 4
    hearth.run("pin", "shop\\tax.py")
    assert hearth.json("node", "explain-context", "check_password", *ON_MODEL)["ranked_files"][0] == "shop/login.py"
    cold = ask(hearth, "What is TAX_PERCENT?", "--no-cache")
    ask(hearth, "Where is the cart?")
    warm = ask(hearth, "What is TAX_PERCENT?")
    assert cold["text"] == warm["text"] != ""
    assert cold["usage"]["cached_tokens"] == 0 < warm["usage"]["cached_tokens"]

    def warmings():
        watched = hearth.json("node", "status")["workspaces"][0]
        return 0 if watched["pending"] else watched["warmings"]

    before = wait_until(warmings)
    (hearth.folder / "build/output").write_text("ignored")
    assert not hearth.json("node", "status")["workspaces"][0]["pending"]
    (hearth.folder / "shop/tax.py").write_text("TAX_PERCENT = 21\n")
    wait_until(lambda: warmings() > before)


def test_a_killed_worker_or_node_is_replaced(hearth):
    answer = ask(hearth, "Grüße, 日本?", input="a piped log\n" * 3)["text"]
    status = hearth.json("node", "status")
    for pid in (status["models"][0]["pid"], status["pid"]):
        hearth.run_program("taskkill", "/f", "/pid", pid)
        assert ask(hearth, "Grüße, 日本?", input="a piped log\n" * 3)["text"] == answer


def test_the_node_does_not_hold_its_callers_pipe(hearth, tree):
    (hearth.folder / "ask.bat").write_text("@%1 ask %2 --model %3 --max-tokens 2 --json | findstr cached_tokens\r\n")
    assert "cached_tokens" in hearth.run_program("cmd", "/c", "ask.bat", tree / "bin/hearth.exe", "Why?", MODEL).stdout


def test_serve_streams_and_survives_a_client_that_leaves(hearth):
    server = Server(hearth, "--model", MODEL, "--ctx", 2048).__enter__()
    question = [user("Notes on the service. " * 40 + "What is the capital of France?")]
    request = {"messages": question, "max_tokens": 12, "temperature": 0, "stream": True}
    leaving = server.send("/v1/chat/completions", {**request, "max_tokens": 1000})
    leaving.getresponse().read(1)
    leaving.close()
    events = server.succeed("/v1/chat/completions", request).events
    streamed = "".join(choice["delta"].get("content") or "" for event in events for choice in event["choices"])
    whole = server.chat(question, max_tokens=12, temperature=0)
    assert streamed == whole["choices"][0]["message"]["content"] != ""
    assert whole["usage"]["prompt_tokens_details"]["cached_tokens"] > 0
    schema = {"type": "json_schema", "json_schema": {"name": "flag", "schema": {"type": "boolean"}}}
    assert json.loads(server.chat(question, response_format=schema)["choices"][0]["message"]["content"]) in (
        True,
        False,
    )
    assert "in use" in hearth.fails(
        "serve", "--port", server.port, env={"HEARTH_HOME": windows_path(hearth.home / "2")}
    )
    hearth.run("node", "stop")
    server.finish()
    assert server.process.returncode == 0


def test_chat_on_a_console(hearth):
    with Terminal(hearth, "chat", *ON_MODEL, "--max-tokens", 12, "--temperature", 0) as console:
        console.until(">")
        # Wine takes the terminal over only once the program waits for a key.
        wait_until(lambda: not termios.tcgetattr(console.screen)[3] & termios.ICANON)
        console.type("Grüße?\r")
        console.until("2>")
    assert "Grüße?" in hearth.run("session", "list").stdout


def test_an_edit_is_applied_and_undone(hearth):
    make_repository(hearth.folder)
    block = "File: {}\n<<<<<<< SEARCH\n{}=======\nTAX_PERCENT = 21\n>>>>>>> REPLACE\n"
    hearth.run("edit", "--patch", "-", "--yes", input=block.format("shop/tax.py", "TAX_PERCENT = 19\n"))
    assert (hearth.folder / "shop/tax.py").read_bytes() == FILES["shop/tax.py"].replace("19", "21").encode()
    hearth.run("edit", "--undo")
    for name in ("..\\outside", "C:/outside", ".git./config", ".git\\config", "shop/tax.py:stream", "NUL"):
        hearth.fails("edit", "--patch", "-", "--yes", input=block.format(name, ""))
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=hearth.folder) == b""


def test_run_passes_output_and_the_exit_code_on(hearth):
    make_repository(hearth.folder)
    done = hearth.run("run", "--", "cmd", "/c", "echo broken& exit 3", check=False)
    assert (done.returncode, done.stdout) == (3, "broken\n")


def test_a_download_resumes_starts_over_and_is_checked(hearth):
    with Hub({"maker/small": {path.name: path.read_bytes() for path in MODEL.iterdir()}}) as hub:
        hearth.env.update(HF_ENDPOINT=hub.address, HF_TOKEN="")
        hub.faults = ["damage"]
        assert "does not match its hash" in hearth.fails("model", "pull", "maker/small")
        hub.faults = ["break", "ignore range"]
        pulled = hearth.json("model", "pull", "maker/small")
    assert hearth.json("ask", "Why?", "--max-tokens", 2)["usage"]["completion_tokens"] > 0
    hearth.run("node", "stop")
    assert hearth.json("model", "rm", "small") == {"removed": [pulled["id"]]}


def test_refine_keeps_the_words(hearth):
    (hearth.folder / "tälk.txt").write_text("hello there how are you\n")
    refined = hearth.run("refine", "tälk.txt", *ON_MODEL).stdout
    assert re.findall(r"\w+", refined.lower()) == ["hello", "there", "how", "are", "you"]
