"""The program for Windows, under Wine."""

import subprocess
import tempfile

from support.build import Hearth


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class WindowsHearth(Hearth):
    """Runs the unpacked zip at `tree`. Paths among the arguments are given as Windows writes them."""

    def __init__(self, home, folder, tree):
        super().__init__(home, folder)
        self.tree = tree
        self.env = {key: value for key, value in self.env.items() if not key.lower().endswith(("_root", "_proxy"))}
        self.env["HEARTH_HOME"] = windows_path(home)

    def start_program(self, program, *arguments, cwd=None, env=None, **options):
        words = [windows_path(word) if hasattr(word, "parts") else str(word) for word in (program, *arguments)]
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
        environment = {**self.env, **(env or {})}
        return subprocess.Popen(["wine", *words], cwd=cwd or self.folder, env=environment, text=True, **options)

    def start(self, *arguments, **options):
        return self.start_program(self.tree / "bin/hearth.exe", *arguments, **options)

    def run_program(self, program, *arguments, check=True, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        # Wine hands this stream on to every process, so a pipe would stay open as long as the node runs.
        with tempfile.TemporaryFile("w+") as errors:
            process = self.start_program(program, *arguments, stderr=errors, **options)
            stdout = process.communicate(input)[0]
            errors.seek(0)
            done = subprocess.CompletedProcess(process.args, process.returncode, stdout, errors.read())
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def run(self, *arguments, **options):
        return self.run_program(self.tree / "bin/hearth.exe", *arguments, **options)
