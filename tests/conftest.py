import gc
import os
import sys

import matplotlib
import pytest
from hypothesis import HealthCheck, Phase, settings

import freeriding as fr
from freeriding import cli
from freeriding.stack import roomy

matplotlib.use("agg")
gc.set_threshold(700, 10, 100)  # Searching all of numba's objects for cycles slows each compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    phases=[Phase.generate],  # shrinking a failure can take many minutes
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    item.runtest = roomy(item.runtest)  # Hypothesis and pandas call as deeply as numba does.


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    """A run starts new processes whenever the environment has changed, as this would make it."""
    del os.environ["PYTEST_CURRENT_TEST"]


@pytest.fixture(autouse=True)
def tidy_up():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
    # What outlives a test is mostly compiled code, which later searches for cycles can pass over.
    gc.collect()
    gc.freeze()


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run the command line in an empty folder; give its exit code and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["freeriding", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        printed = capsys.readouterr()
        return stop.value.code, printed.out + printed.err

    return run


@pytest.fixture
def read(tmp_path):
    """The graph in a file of this content."""

    def read(content, name="g.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return fr.read_graph(tmp_path / name, **options)

    return read
