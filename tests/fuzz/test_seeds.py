"""Replays the fuzzer's first inputs, among them each that once found a fault."""

import pytest
from fuzz.drive import run_target, write_seeds
from support.build import ROOT


@pytest.mark.parametrize("target", sorted(source.stem for source in ROOT.glob("tests/fuzz/targets/*.c")))
def test_seeds(target, tmp_path):
    assert run_target(target, write_seeds(target, tmp_path / "seeds"), tmp_path).returncode == 0
