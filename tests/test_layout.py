"""Imports run one way, and --help loads next to nothing."""

import ast
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

import freeriding as fr

ROOT = Path(__file__).parents[1]
LAYERS = ["abm", "scenarios", "analysis", "cli"]


def uses(file):
    """The dotted names below `freeriding` that a file reaches for."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            paths = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            paths = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "fr":
            paths = [f"freeriding.{node.attr}"]
        else:
            continue
        yield from (path.split(".")[1:] for path in paths if path.startswith("freeriding."))


@pytest.mark.parametrize("folder", LAYERS)
def test_a_layer_uses_only_those_below_it(folder):
    paths = [(file, path) for file in (ROOT / folder).rglob("*.py") for path in uses(file)]
    assert paths
    for file, path in paths:
        layer = path[0] if path[0] in LAYERS else "abm"
        assert LAYERS.index(layer) <= LAYERS.index(folder), (file, path)
        if folder == "scenarios" != layer:  # They are written as a user would write them.
            assert path in [[name] for name in fr.__all__], (file, path)


@pytest.mark.parametrize("layer", ["abm", "analysis"])
def test_imports_make_no_circle_between_folders_or_between_modules(layer):
    modules, folders = nx.DiGraph(), nx.DiGraph()
    files = {file.relative_to(ROOT / layer).with_suffix("").parts for file in sources(layer)}
    for file in sources(layer):
        own = file.relative_to(ROOT / layer).with_suffix("").parts
        for path in uses(file):
            if (path[0] if path[0] in LAYERS else "abm") == layer:
                path = tuple(path[1:] if layer != "abm" else path)
                meanings = path, path[:-1], (*path[:-1], "__init__")
                if used := next((module for module in meanings if module in files), None):
                    modules.add_edge(own, used)
                    folders.add_edge(own[0], used[0])
    folders.remove_edges_from(list(nx.selfloop_edges(folders)))
    assert len(folders) > 4
    assert not list(nx.simple_cycles(folders))
    assert not list(nx.simple_cycles(modules))


def sources(layer):
    """A folder's `__init__.py` counts only if it is more than a docstring or a list of names."""
    files = (ROOT / layer).rglob("*.py")
    return [file for file in files if file.name != "__init__.py" or "def " in file.read_text()]


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, freeriding.cli; print({'numba', 'pandas', 'networkx'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
