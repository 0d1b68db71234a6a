"""The package's version, on its own so that a worker can read it without loading pandas."""

import importlib.metadata

__version__ = importlib.metadata.version("freeriding")
