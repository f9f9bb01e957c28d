"""Drivers that stay open for a whole test file."""

import contextlib
import functools

import pytest
from support.chat import Driver, model_with, template_of
from support.models import model_path


@pytest.fixture(scope="module")
def open_driver(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda *model: stack.enter_context(Driver(tmp_path_factory.mktemp("chat"), *model)))


@pytest.fixture(scope="module")
def driver_of(open_driver):
    """By family, on a random model."""
    return functools.cache(lambda family: open_driver(model_with(template_of(family))))


@pytest.fixture(scope="module")
def real_driver(open_driver):
    return open_driver(model_path("q8_0"), 1024)
