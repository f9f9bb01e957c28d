"""Third-party clients, installed from their pins into the environment cache on first use."""

import subprocess
import sys

from support.build import ROOT
from support.models import cached


def python_packages(name, *options):
    """The folder that holds the packages of tools/setup/NAME.pins."""
    pins = ROOT / "tools/setup" / f"{name}.pins"

    def install(folder):
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", *options]
        subprocess.run([*command, "--target", folder, "--requirement", pins], check=True)

    return cached(name, (pins.read_bytes(), sys.version), install)


def npm_package(package):
    """The node_modules folder that holds NAME@VERSION. No install script is run."""

    def install(folder):
        subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", folder, package], check=True)

    return cached("npm", package, install) / "node_modules"
