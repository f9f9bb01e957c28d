"""libhearth as its users get it, and the order of the layers."""

import re
import subprocess

from support.build import BUILD, ROOT
from support.models import model_path

LAYERS = "base engine store session chat workspace models silicon node api refine cli".split()  # noqa: SIM905


def exported(library):
    return set(subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True).split())


def test_the_example_answers_and_reuses_its_notes(hearth):
    notes = "Notes on the service. " * 12 + "The server listens on port 8417."
    command = [BUILD / "examples/two_questions", model_path("q8_0"), notes, "Which port?", "What is the port number?"]
    output = subprocess.check_output(command, env=hearth.env, text=True)
    first, second = (tuple(map(int, pair)) for pair in re.findall(r"\[(\d+) cached, (\d+) evaluated\]", output))
    assert "8417" in output
    assert first[0] == 0
    assert second[0] >= 64 > second[1]


def test_the_library_exports_what_its_header_declares():
    declared = re.findall(r"^HEARTH_API .*?(hearth_\w+)\(", (ROOT / "include/hearth.h").read_text(), re.MULTILINE)
    assert exported(BUILD / "lib/libhearth.so") == set(declared)


def test_imports_point_to_lower_layers():
    for source in ROOT.glob("src/*/**/*.[ch]"):
        own = LAYERS.index(source.relative_to(ROOT).parts[1])
        for layer in re.findall(r'#include "(\w+)/', source.read_text()):
            assert layer not in LAYERS[own + 1 :], f"{source} includes {layer}"
