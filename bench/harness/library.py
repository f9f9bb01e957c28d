"""Hearth's C library from Python, as far as benchmarks need it. The layouts follow include/hearth.h."""

import ctypes as c
import time
from collections.abc import Sequence
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[2] / "build" / "lib" / "libhearth.so"


def fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class Error(c.Structure):
    _fields_ = [("status", c.c_int), *fields(c.c_uint64, "needed available"), ("message", c.c_char * 1024)]


class ModelOptions(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        *fields(c.c_char_p, "engine device kv_type engine_options"),
        *fields(c.c_uint32, "context threads grid"),
        ("no_cache", c.c_bool),
        *fields(c.c_uint64, "cache_disk_bytes cache_memory_bytes"),
    ]


class Prompt(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("tokens", c.POINTER(c.c_int32)),
        ("token_count", c.c_size_t),
        ("marks", c.c_void_p),
        ("mark_count", c.c_size_t),
        ("owner", c.c_char_p),
        ("no_cache", c.c_bool),
    ]


class Session:
    """One session on a model that keeps no state on disk."""

    def __init__(self, path: Path, threads: int, context: int) -> None:
        self.library = c.CDLL(str(LIBRARY))
        self.model, self.session = c.c_void_p(), c.c_void_p()
        options = ModelOptions(c.sizeof(ModelOptions), device=b"cpu", context=context, threads=threads, no_cache=True)
        self.call("hearth_model_open", bytes(path), c.byref(options), c.byref(self.model))
        self.call("hearth_session_open", self.model, c.byref(self.session))

    def call(self, name: str, *arguments: object) -> None:
        error = Error()
        if getattr(self.library, name)(*arguments, c.byref(error)):
            raise RuntimeError(error.message.decode())

    def first_token(self, tokens: Sequence[int]) -> tuple[float, bytes]:
        """The seconds until a prompt's first greedy token is known, and the first thousand of its logits."""
        prompt = Prompt(c.sizeof(Prompt), (c.c_int32 * len(tokens))(*tokens), len(tokens))
        logits = c.c_void_p()
        start = time.perf_counter()
        self.call("hearth_session_prompt", self.session, c.byref(prompt))
        self.call("hearth_session_logits", self.session, c.byref(logits))
        row = c.string_at(logits, 1000 * c.sizeof(c.c_float))
        self.next_token()
        return time.perf_counter() - start, row

    def next_token(self) -> None:
        self.call("hearth_session_next", self.session, None, c.byref(c.c_int32()))

    def close(self) -> None:
        self.library.hearth_session_close(self.session)
        self.library.hearth_model_close(self.model)
