"""The build under test."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("HEARTH_BUILD", "build")
SANITIZED = BUILD.name.endswith(("sanitize", "threads", "fuzz"))
PROGRAM = BUILD / "bin" / "hearth"

if SANITIZED:
    # Otherwise OpenVINO's TBB loads a library with RTLD_DEEPBIND, at which the sanitizer stops the program.
    os.environ["TBB_ENABLE_SANITIZERS"] = "1"
    os.environ["LSAN_OPTIONS"] = f'print_suppressions=0:suppressions="{ROOT}/tests/support/foreign_leaks.txt"'
    os.environ["TSAN_OPTIONS"] = f'suppressions="{ROOT}/tests/support/foreign_races.txt"'


class Hearth:
    """Runs the program as one user, whose state is all under `home`."""

    def __init__(self, home, folder):
        self.home = home
        self.folder = folder
        self.env = {**os.environ, "HEARTH_HOME": str(home)}

    def start(self, *arguments, cwd=None, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [PROGRAM, *map(str, arguments)]
        return subprocess.Popen(command, cwd=cwd or self.folder, env={**self.env, **(env or {})}, text=True, **options)

    def run(self, *arguments, check=True, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(input)
        assert "Sanitizer" not in (stderr or ""), stderr
        assert not check or process.returncode == 0, stderr
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def fails(self, *arguments, **options):
        """Returns what the command said on stderr."""
        done = self.run(*arguments, check=False, **options)
        assert done.returncode > 0, done
        return done.stderr
