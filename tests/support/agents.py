"""Drives a real coding agent for three turns, with a restart before the last, and prints what each request reused.

    python -m support.agents NAME INSTALLED MODEL FOLDER

It runs in a network namespace with only loopback. The settings are those of docs/http-api.md.
"""

import http.server
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from support.build import Hearth
from support.scripted import cue
from support.server import Server


class Recorder(http.server.HTTPServer):
    """Passes requests on one at a time, so that the metrics tell what each one reused."""

    def __init__(self, hearth):
        super().__init__(("127.0.0.1", 0), Forward)
        self.hearth, self.turn, self.requests = hearth, 0, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Forward(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        hearth, body = self.server.hearth, self.rfile.read(int(self.headers["Content-Length"]))
        before, reply, after = hearth.metrics(), hearth.request(self.path, body), hearth.metrics()
        record = {"turn": self.server.turn, "path": self.path, "body": json.loads(body), "status": reply.status}
        for name in "prompt_tokens", "cached_tokens":
            record[name] = int(after[f"hearth_{name}_total"] - before[f"hearth_{name}_total"])
        self.server.requests.append(record)
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.headers["Content-Type"])
        self.end_headers()
        self.wfile.write(reply.body)


def aider(installed, home, url, turn):
    command = [sys.executable, "-m", "aider", "--model", "openai/default", "--openai-api-base", url]
    command += ["--openai-api-key", "none", "--no-check-update", "--no-analytics", "--no-show-model-warnings"]
    command += ["--no-git", "--yes-always", "--no-pretty", "--restore-chat-history", "--read", "note.txt"]
    question = ["What is in the note?", "Say it in one word.", "Thank you."][turn]
    return [*command, "--message", question], {"PYTHONPATH": installed, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


def opencode(installed, home, url, turn):
    models = {"default": {"limit": {"context": 32768, "output": 4096}}}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": models}
    settings = {"autoupdate": False, "share": "disabled", "model": "hearth/default", "provider": {"hearth": provider}}
    (home / "work/opencode.json").write_text(json.dumps(settings))
    command = [f"{installed}/opencode-linux-x64/bin/opencode", "run", *(["--continue"] if turn else [])]
    switches = {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")}
    return [*command, "Again" if turn else cue("opencode")], switches


def codex(installed, home, url, turn):
    (home / ".codex").mkdir(exist_ok=True)
    (home / ".codex/config.toml").write_text(
        'model = "default"\nmodel_provider = "hearth"\nmodel_context_window = 32768\n'
        "check_for_update_on_startup = false\n[analytics]\nenabled = false\n"
        f'[model_providers.hearth]\nname = "Hearth"\nbase_url = "{url}"\nwire_api = "responses"\n'
    )
    command = [f"{installed}/.bin/codex", "exec", "--skip-git-repo-check", *(["resume", "--last"] if turn else [])]
    return [*command, "Again" if turn else cue("codex")], {}


def unchanged_tokens(server, record, earlier):
    """The length of a prompt that holds only the leading messages which an earlier request had too."""
    key = "input" if "input" in record["body"] else "messages"
    messages, shared = record["body"][key], 0
    for other in (each["body"] for each in earlier if each["body"].get("tools") == record["body"].get("tools")):
        shared = max(shared, *(n for n in range(len(messages) + 1) if messages[:n] == other[key][:n]))
    if not shared:
        return 0
    limits = {"stream": False, "max_tokens": 1, "max_output_tokens": 1}
    usage = server.succeed(record["path"], record["body"] | limits | {key: messages[:shared]}).json["usage"]
    return usage.get("prompt_tokens") or usage["input_tokens"]


def main(name, installed, model, folder):
    home = Path(folder)
    (home / "work").mkdir()
    (home / "work/note.txt").write_text(cue("noted") + "\n")
    context, outputs = 8192 if name == "aider" else 32768, []
    bare = {"HOME": folder, "PATH": os.environ["PATH"]}
    with Server(Hearth(home / "hearth", home), "--model", model, "--ctx", context, "--max-tokens", 48) as server:
        recorder = Recorder(server)
        for recorder.turn in range(3):
            if recorder.turn == 2:
                server.restart()
            command, env = globals()[name](installed, home, recorder.url, recorder.turn)
            options = {"cwd": home / "work", "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
            outputs.append(subprocess.run(command, env=bare | env, check=True, **options).stdout)
        requests = recorder.requests
        for number, record in enumerate(requests):
            record["unchanged_tokens"] = unchanged_tokens(server, record, requests[:number])
    print(json.dumps({"outputs": outputs, "requests": [record | {"body": None} for record in requests]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
