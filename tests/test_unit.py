"""Runs the cmocka programs."""

import re
import subprocess

import pytest
from support.build import BUILD, ROOT


@pytest.mark.parametrize("source", sorted(ROOT.glob("tests/*/test_*.c")), ids=lambda source: source.stem)
def test_program(source, hearth):
    env = dict(hearth.env)
    for name in set(re.findall(r'TEST_MODEL\("([^"]+)"\)', source.read_text())):
        from support.models import model_path

        env[f"TEST_MODEL_{name}"] = str(model_path(name))
    done = subprocess.run([BUILD / "tests" / source.stem], cwd=hearth.folder, env=env, check=False)
    assert done.returncode == 0
