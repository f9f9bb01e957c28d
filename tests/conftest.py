import pytest
from support.build import Hearth
from support.node import Node


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that take minutes")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        items[:] = [item for item in items if not item.get_closest_marker("long")]


def user_in(folder):
    (folder / "work").mkdir()
    user = Hearth(folder / "home", folder / "work")
    yield user
    if (user.home / "state").exists():
        user.run("node", "stop")


@pytest.fixture
def hearth(tmp_path_factory):
    """The program, with an empty home and an empty working folder. Its node is stopped afterwards."""
    yield from user_in(tmp_path_factory.mktemp("user"))


@pytest.fixture(scope="module")
def shared_hearth(tmp_path_factory):
    """The same for a whole test file, so that its tests share a node."""
    yield from user_in(tmp_path_factory.mktemp("user"))


@pytest.fixture
def node(hearth):
    """That user's node, reached over its socket."""
    running = Node(hearth)
    yield running
    running.stop()
