"""The fast engine. `program.py` is the way in."""
