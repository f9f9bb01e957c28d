"""Drives the fault injectors of tests/faults. Set one up before the user's node starts."""

import mmap
import os
import struct

from support.build import BUILD
from support.node import wait_until

FAULTS = BUILD / "tests" / "faults"


class FileFaults:
    """Fails the operations of all of a user's processes on the files under `folder`, by default the home."""

    def __init__(self, user, folder=None):
        control = user.home.parent / "file-faults"
        control.write_bytes(bytes(32))
        with control.open("r+b") as file:
            self.control = mmap.mmap(file.fileno(), 32)
        user.env.update(
            LD_PRELOAD=str(FAULTS / "failing_files.so"),
            FAULT_CONTROL=str(control),
            FAULT_FOLDER=str(folder or user.home),
            ASAN_OPTIONS=os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        )

    def _arm(self, fault, at):
        self.control[:] = struct.pack("4q", fault, at, 0, 0)

    def clear(self):
        self._arm(0, 0)

    def fail(self, at):
        """Operation number `at`, counted from now and from 1, fails with EIO."""
        self._arm(1, at)

    def fill_disk(self, at=1):
        """From that operation on, nothing can be written."""
        self._arm(2, at)

    def kill(self, at):
        """The process that makes that operation is killed."""
        self._arm(3, at)

    @property
    def operations(self):
        return struct.unpack("4q", self.control)[2]

    @property
    def injected(self):
        return struct.unpack("4q", self.control)[3]


class EngineFaults:
    """Puts faults around the calls inspect, model_open, eval, save and load of the real llama.cpp module."""

    def __init__(self, user):
        self.folder = user.home.parent / "engine-faults"
        self.folder.mkdir()
        user.env.update(HEARTH_ENGINES=str(FAULTS / "engines"), FAULT_ENGINE=str(self.folder))

    def arm(self, call, fault, after=0):
        """`fault` is crash, fail, starve or hold. It strikes once, after that many calls."""
        (self.folder / "arming").write_text(str(after))
        (self.folder / "arming").rename(self.folder / f"{call}.{fault}")

    def break_from(self, fault, depth):
        """A lasting fault, such as "save.loses", at and past that many tokens."""
        (self.folder / fault).write_text(str(depth))

    def is_armed(self, call, fault):
        return (self.folder / f"{call}.{fault}").exists()

    def is_held(self, call="eval"):
        return (self.folder / f"{call}.held").exists()

    def wait_until_held(self, call="eval"):
        wait_until(lambda: self.is_held(call))

    def release(self, call="eval"):
        (self.folder / f"{call}.held").unlink()
