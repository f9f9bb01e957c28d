"""A small project, and the commands that show what it puts into a prompt."""

import json
import subprocess

from support.models import model_path

CODE = {
    "README.md": "# Shop\n\nSells parcels.\n",
    "AGENTS.md": "Use tabs.\n",
    "shop/billing.py": "def charge_card(amount):\n    return amount * 2\n",
    "shop/retry.py": "def nextBackoffDelay(attempt):\n    return 2**attempt\n",
    "shop/cart.py": "def total(items):\n    return charge_card(sum(items))\n",
    "tests/test_prices.py": "def test_double():\n    value = charge_card(2)\n    assert value == 5\n",
}


class Workspace:
    def __init__(self, hearth, root):
        self.hearth = hearth
        self.root = root

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout

    def commit(self, subject="Start"):
        self.git("init", "-b", "main")
        self.git("add", "--all", "--force")
        self.git("commit", "-m", subject)

    def run(self, *arguments, **options):
        return self.hearth.run(*arguments, **{"cwd": self.root, **options})

    def fails(self, *arguments):
        return self.hearth.fails(*arguments, cwd=self.root)

    def target(self):
        return ["--model", model_path("tiny"), "--ctx", 2048, "--threads", 1]

    def explain(self, *question, **options):
        done = self.run("node", "explain-context", *question, *self.target(), "--json", "--prompt", **options)
        return json.loads(done.stdout)

    def prompt(self, *question, **options):
        return self.explain(*question, **options)["prompt"]


def paths(manifest, kind):
    return [segment["path"] for segment in manifest["segments"] if segment["kind"] == kind]
