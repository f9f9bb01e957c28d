"""The archive as its users get it: unpacked elsewhere, with no checkout and no build environment."""

import http.server
import json
import os
import re
import ssl
import subprocess
import threading

import pytest
from support.build import ROOT, SANITIZED
from support.cli import make_repository
from support.models import CACHE, model_path

pytestmark = [pytest.mark.long, pytest.mark.skipif(SANITIZED, reason="the package holds the ordinary build")]

MODELS = {"llamacpp": "q8_0", "openvino": "openvino", "ortgenai": "onnx"}
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|pthread|rt|resolv|util|OpenCL)\.so|ld-linux")
# Keeps the test models in sight, under another name, and covers the checkout and the environments.
HIDE = 'mount --bind "$1" "$2" && mount -t tmpfs none "$3" && mount -t tmpfs none "$4" && shift 4 && exec "$@"'
CONSUMER = """cmake_minimum_required(VERSION 3.15)
project(consumer C)
find_package(Hearth 0.1 REQUIRED)
add_executable(two_questions ${EXAMPLE})
target_link_libraries(two_questions PRIVATE Hearth::hearth)
"""


class OtherMachine:
    def __init__(self, folder, tree):
        self.folder, self.tree, self.program = folder, tree, tree / "bin/hearth"
        for name in ("models", "work"):
            (folder / name).mkdir()

    def model(self, name):
        return self.folder / "models" / model_path(name).relative_to(CACHE)

    def run(self, *command, check=True, **variables):
        hidden = [CACHE, self.folder / "models", ROOT, CACHE.parent]
        done = subprocess.run(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", HIDE, "hide", *hidden, *command],
            env={"PATH": "/usr/bin:/bin", "HEARTH_HOME": str(self.folder / "home"), **variables},
            cwd=self.folder / "work",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert not check or done.returncode == 0, done.stderr
        return done


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    subprocess.run(["make", "package", f"OUTPUT={folder}"], cwd=ROOT, check=True)
    (archive,) = folder.glob("*.tar.zst")
    subprocess.run(["tar", "--extract", "--file", archive], cwd=folder, check=True)
    other = OtherMachine(folder, (folder / archive.name.removesuffix(".tar.zst")).rename(folder / "moved"))
    for name in MODELS.values():
        other.model(name)
    make_repository(folder / "work")
    assert other.run("find", ROOT, CACHE.parent, "-mindepth", "1").stdout == ""
    yield other
    other.run(other.program, "node", "stop", check=False)


@pytest.mark.parametrize("engine", MODELS)
def test_it_answers_on_each_engine(machine, engine):
    options = ["--model", machine.model(MODELS[engine]), "--threads", "1", "--ctx", "2048", "--max-tokens", "24"]
    done = machine.run(machine.program, "ask", *options, "--json", "What is the value of TAX_PERCENT?")
    answer = json.loads(done.stdout)
    assert answer["plan"]["runtime"] == engine
    assert "19" in answer["text"]
    assert [source["path"] for source in answer["sources"]] == ["shop/tax.py"] and not answer["notices"]


def test_it_takes_only_the_c_library_from_the_system_and_names_no_build_folder(machine):
    contents = {path: path.read_bytes() for path in machine.tree.rglob("*") if path.is_file()}
    for path, content in contents.items():
        assert bytes(ROOT) + b"/" not in content and bytes(CACHE.parent) not in content, path
    binaries = [path for path, content in contents.items() if content.startswith(b"\x7fELF")]
    for name, found in re.findall(r"(\S+) => (\S+)", machine.run("ldd", *binaries).stdout):
        assert found.startswith(f"{machine.tree}/") or SYSTEM_LIBRARY.search(name), (name, found)


def test_it_holds_the_manual_and_the_licences(machine):
    share = machine.tree / "share"
    for name in ("man/man1/hearth.1", "bash-completion/completions/hearth", "fish/vendor_completions.d/hearth.fish"):
        assert "ask" in (share / name).read_text()
    licences = share / "doc/hearth/licenses"
    rows = [line.split("\t") for line in (licences / "index.tsv").read_text().splitlines()[1:]]
    without_text = {name for name, version, *_ in rows if not any(licences.glob(f"{name}*{version}/*"))}
    assert without_text <= {"libsqlite"}  # public domain
    expected = {"llama.cpp", "openvino", "onnxruntime", "universal-ctags", "libgit2", "llguidance", "serde", "rust"}
    assert expected <= {name for name, *_ in rows}


def build_with_pkg_config(tree, example, folder):
    env = {**os.environ, "PKG_CONFIG_PATH": str(tree / "lib/pkgconfig")}
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "hearth"], env=env, text=True).split()
    subprocess.run(["cc", example, *flags, "-o", folder / "two_questions"], check=True)


def build_with_cmake(tree, example, folder):
    (folder / "CMakeLists.txt").write_text(CONSUMER)
    subprocess.run(
        ["cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={tree}", f"-DEXAMPLE={example}", "."], cwd=folder, check=True
    )
    subprocess.run(["ninja"], cwd=folder, check=True)


@pytest.mark.parametrize("build", [build_with_pkg_config, build_with_cmake])
def test_the_example_builds_against_it(machine, build, tmp_path):
    build(machine.tree, machine.tree / "share/doc/hearth/examples/two_questions.c", tmp_path)
    notes = "The server listens on port 8417."
    done = machine.run(tmp_path / "two_questions", machine.model("q8_0"), notes, "What is the port number?")
    assert "8417" in done.stdout


class NothingHere(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)


def test_downloads_trust_the_trees_own_certificates(machine, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.HTTPServer(("127.0.0.1", 0), NothingHere) as hub:
        hub.socket = context.wrap_socket(hub.socket, server_side=True)
        threading.Thread(target=hub.serve_forever, daemon=True).start()

        def pull():
            endpoint = f"https://127.0.0.1:{hub.server_port}"
            return machine.run(machine.program, "model", "pull", check=False, HF_ENDPOINT=endpoint).stderr

        assert "self-signed" in pull()
        with (machine.tree / "lib/hearth/certificates.pem").open("a") as trusted:
            trusted.write(certificate.read_text())
        assert "HTTP 404" in pull()
        hub.shutdown()
