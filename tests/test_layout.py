"""Imports run one way, and --help loads next to nothing."""

import ast
import subprocess
import sys
from pathlib import Path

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
def test_a_folder_uses_only_the_public_names_of_those_below_it(folder):
    paths = [(file, path) for file in (ROOT / folder).rglob("*.py") for path in uses(file)]
    assert paths
    for file, path in paths:
        layer = path[0] if path[0] in LAYERS else "abm"
        assert LAYERS.index(layer) <= LAYERS.index(folder), (file, path)
        if layer != folder:
            assert path[0] in fr.__all__, (file, path)
            assert len(path) == 1, (file, path)


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, freeriding.cli; print({'numba', 'pandas', 'networkx'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
