"""Redraw the gallery's pictures, by running the commands that its page shows.

python docs/gallery/draw.py [SCENARIO …]
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

PAGE = Path(__file__).parents[1] / "gallery.md"
ENTRY = re.compile(r"^```console\nfreeriding (.*)\n```\n\n!\[.*\]\((.*)\)$", re.M)
WIDTH, COLOURS = 660, 96  # These keep each picture within about 30 kB.


def draw(arguments: list[str], picture: Path) -> None:
    """A picture such as lunch-graph.png is the command's graph.png, and others its regret.png."""
    name = "graph.png" if picture.stem.endswith("-graph") else "regret.png"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "freeriding.cli", *arguments], cwd=folder, check=True)
        (saved,) = Path(folder).glob(f"runs/*/{name}")
        with Image.open(saved) as large:
            image = large.convert("RGB")
    image.thumbnail((WIDTH, image.height), Image.Resampling.BOX)
    image.quantize(COLOURS, Image.Quantize.MAXCOVERAGE).save(picture, optimize=True)


if __name__ == "__main__":
    for command, link in ENTRY.findall(PAGE.read_text("utf-8")):
        arguments = shlex.split(command)
        if arguments[1] in sys.argv[1:] or not sys.argv[1:]:
            draw(arguments, PAGE.parent / link)
