"""Real coding agents against the server. They need npm, ip and unshare, and x86-64 Linux."""

import json
import os
import subprocess
import sys

import pytest
from support.build import ROOT
from support.clients import npm_package, python_packages
from support.models import model_path
from support.scripted import scripted_model

# The two with long prompts get the scripted model, which has room for them and makes a real tool call.
AGENTS = {
    "aider": lambda: (python_packages("aider"), model_path("q8_0")),
    "opencode": lambda: (npm_package("opencode-ai@1.19.5"), scripted_model()),
    "codex": lambda: (npm_package("@openai/codex@0.177.4"), scripted_model()),
}
OFFLINE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.mark.long
@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_reuses_its_unchanged_prefix_also_after_a_restart(name, tmp_path):
    command = [*OFFLINE, sys.executable, "-m", "support.agents", name, *AGENTS[name](), tmp_path]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([os.environ["PYTHONPATH"], str(ROOT / "bench")])}
    report = json.loads(subprocess.check_output(command, cwd=ROOT / "tests", env=env))
    print(*report["requests"], sep="\n")
    assert {request["status"] for request in report["requests"]} == {200}
    assert name == "aider" or all("The note was read." in output for output in report["outputs"])
    later = [request for request in report["requests"] if request["turn"] > 0]
    assert {request["turn"] for request in later} == {1, 2}
    for request in later:
        assert request["cached_tokens"] >= 0.95 * request["unchanged_tokens"] > 0
