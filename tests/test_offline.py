"""A whole run tries no connection. It runs in a network namespace without routes, where the kernel counts each try."""

import re
import subprocess
import sys

import pytest
from support.build import PROGRAM
from support.cli import make_repository
from support.models import model_path

WHOLE_RUN = """
"$0" silicon probe
"$0" ask "where is tax added?" "$@"
"$0" node stop
echo "and again" | "$0" chat "$@"
echo "so it goes" | "$0" refine - "$@"
"$0" node stop
"""
OWN_SOCKET = "import socket; own = socket.socket(type=socket.SOCK_DGRAM); own.bind(('', 0)); "
ISOLATED = ["unshare", "--map-root-user", "--net"]

pytestmark = pytest.mark.skipif(
    subprocess.run([*ISOLATED, "true"], check=False).returncode != 0, reason="this system forbids user namespaces"
)


def tries_of(hearth, script, *arguments):
    counted = f"set -e; ({script}) >&2; cat /proc/net/snmp; cat /proc/net/snmp6 || true"
    command = [*ISOLATED, "sh", "-c", counted, *map(str, arguments)]
    done = subprocess.run(command, cwd=hearth.folder, env=hearth.env, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    names, counts = (line.split() for line in done.stdout.splitlines()[:2])
    return int(counts[names.index("OutNoRoutes")]) + sum(map(int, re.findall(r"Ip6OutNoRoutes\s+(\d+)", done.stdout)))


def test_a_try_is_counted(hearth):
    calls_itself = OWN_SOCKET + "own.connect_ex(('127.0.0.1', own.getsockname()[1]))"
    assert tries_of(hearth, '"$0" -c "$1"', sys.executable, calls_itself) > 0


@pytest.mark.parametrize(
    "model", ["tiny", *(pytest.param(name, marks=pytest.mark.long) for name in ("q8_0", "openvino", "onnx"))]
)
def test_a_whole_run_tries_no_connection(hearth, model):
    make_repository(hearth.folder)
    assert tries_of(hearth, WHOLE_RUN, PROGRAM, "--model", model_path(model), "--threads", 1, "--max-tokens", 4) == 0
