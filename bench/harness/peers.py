"""The servers that Hearth is measured against, as the options name them."""

import argparse
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.report import note
from harness.servers import LlamaServer, Server, Setup, find_program

# One slot, or other requests' cells would share the cache and slow its attention. The prompt cache in memory is on by
# default. --cache-reuse is left out: it shifts stale state into place, and so answers for another prompt.
BEST_FLAGS = ["--parallel", "1", "--flash-attn", "on"]
DRAFTING_FLAGS = [*BEST_FLAGS, "--spec-type", "ngram-mod"]
PEERS = ("default", "tuned", "drafting", "ollama")


class Ollama(Server):
    name = "ollama"
    ready_path = "/api/version"

    def __init__(self, setup: Setup, program: str) -> None:
        super().__init__(setup)
        self.program = find_program(program)

    def command(self) -> list[str]:
        return [self.program, "serve"]

    def environment(self) -> dict[str, str]:
        limits = {"OLLAMA_MAX_LOADED_MODELS": "1", "OLLAMA_KEEP_ALIVE": "-1", "OLLAMA_NO_CLOUD": "1"}
        return {"HOME": str(self.folder), "OLLAMA_HOST": f"127.0.0.1:{self.port}", **limits}

    def prepare(self) -> None:
        setup = self.setup
        for model in setup.models:
            recipe = self.folder / "Modelfile"
            recipe.write_text(
                f"FROM {model}\nPARAMETER num_ctx {setup.context}\nPARAMETER num_thread {setup.threads}\n"
            )
            command = [self.program, "create", model.stem, "--file", str(recipe)]
            subprocess.run(command, env=os.environ | self.environment(), check=True, capture_output=True)

    def use(self, model: Path) -> None:
        self.model = model


def add_peer_options(parser: argparse.ArgumentParser, default: Sequence[str]) -> None:
    about = "llama-server with its defaults, its best flags, those and n-gram drafts; and Ollama"
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=default, help=about)
    parser.add_argument("--ollama", default="ollama", help="the peer's program")


def peers_from(given: argparse.Namespace, setup: Setup) -> list[Server]:
    flags = {"default": [], "tuned": BEST_FLAGS, "drafting": DRAFTING_FLAGS}
    wanted = list(given.peers)
    if given.peers is PEERS and not shutil.which(given.ollama):
        note("ollama was not found, and is left out")
        wanted.remove("ollama")
    return [
        Ollama(setup, given.ollama)
        if peer == "ollama"
        else LlamaServer(setup, given.llama_server, f"llama-server, {peer}", flags[peer])
        for peer in wanted
    ]
