"""Machines that are not like ours: no cache, little memory, another encoding."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import alone, refused
from numba.core.caching import FunctionCache, UserProvidedCacheLocator

import freeriding as fr
from freeriding import analysis, memory, scenarios
from freeriding.engines.compiled import linker, rounds

RUN = """
import freeriding as fr
town = fr.Scenario(fr.Bernoulli([0, 1]), {"ann": fr.Fixed(0)}, horizon=7)
print(fr.run(town, reps=1, engine="compiled").regret.regret.max())
"""
# Whoever runs the tests may be able to write anywhere, so the folders refuse in this way.
READ_ONLY = """
from numba.core import caching

def refuse(self):
    raise PermissionError

caching._CacheLocator.ensure_cache_path = refuse
"""


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True
    )
    return (done.stdout + done.stderr).decode("cp1252").strip()


def test_with_nowhere_to_cache_it_still_compiles():
    assert python(READ_ONLY + RUN) == "7.0"


def test_a_cache_that_was_cut_short_is_repaired(tmp_path):
    # The clock is cached as the kernels are, and takes the longest to compile, so it is copied.
    fr.run(alone(fr.Fixed(0)), reps=1, engine="compiled")
    clock = linker.link_clock(rounds.play).py_func
    copy = tmp_path / UserProvidedCacheLocator.get_suitable_cache_subpath(rounds.__file__)
    copy.mkdir()
    for file in Path(FunctionCache(clock).cache_path).glob(f"rounds.{clock.__qualname__}*.nb[ic]"):
        shutil.copy(file, copy)

    assert python(RUN, NUMBA_CACHE_DIR=str(tmp_path)) == "7.0"
    for i, index in enumerate(sorted(tmp_path.rglob("[!r]*.nbi"))):
        file = index if i % 2 else index.with_suffix(".1.nbc")
        os.truncate(file, file.stat().st_size // 2)
    assert python(RUN, NUMBA_CACHE_DIR=str(tmp_path)) == "7.0"
    assert "saved" not in python(RUN, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DEBUG_CACHE="1")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit")
def test_the_memory_guard_heeds_ulimit():
    code = """
import resource, psutil, freeriding as fr
town = fr.scenarios.figure1(horizon=10)
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**9, -1))
fr.run(town, reps=400_000)
"""
    assert "GB is free" in python(code)


@pytest.mark.parametrize(
    ("line", "folder", "files"),
    [
        ("0::/job/step", "job", ["memory.max", "memory.current", "inactive_file"]),
        (
            "4:memory:/docker/abc",
            "memory",
            ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"],
        ),
    ],
)
def test_the_memory_guard_heeds_a_container(line, folder, files, tmp_path, monkeypatch):
    (tmp_path / "cgroup").write_text(f"1:cpu:/\n{line}\n")
    (group := tmp_path / folder).mkdir()
    (group / files[0]).write_text("5000000\n")
    (group / files[1]).write_text("3000000\n")
    (group / "memory.stat").write_text(f"anon 7\n{files[2]} 1000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.free() == 3_000_000


def test_an_endless_run_says_so_before_it_starts(caplog):
    def stop(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fr.run(alone(fr.UCB(), horizon=1e15), jobs=1, progress=stop)
    assert "years" in caplog.text


def test_too_many_instances_are_refused_at_once(command):
    with refused("instances must be at most 100,000"):
        analysis.sweep(scenarios.network, {}, instances=10**9)
    with refused("at most 100,000 cells"):
        analysis.sweep(scenarios.network, {"delay": range(10**9)})
    with refused("This sweep needs about"):
        analysis.sweep(scenarios.network, {}, instances=10**5, reps=10**4)
    assert "at most 100,000" in command("burden", "yelp", "--instances", 10**9)[1]


def test_a_file_past_its_limit_is_refused_without_being_hashed(tmp_path, monkeypatch):
    monkeypatch.setattr("freeriding.provenance.origin.sha256", pytest.fail)
    with (file := tmp_path / "reviews.csv").open("wb") as sparse:
        sparse.truncate(2 * 10**9)
    with refused("the limit is 1 GB"):
        scenarios.yelp(ratings=file)


def test_every_scenario_is_described_in_windows_1252():
    code = """
import contextlib, sys
from freeriding import cli, scenarios
for name in scenarios.NAMED:
    sys.argv[1:] = "describe", name
    with contextlib.suppress(SystemExit):
        cli.main()
"""
    text = python(code, PYTHONIOENCODING="cp1252")
    assert "Error" not in text
    assert text.count("horizon:") == len(scenarios.NAMED)
