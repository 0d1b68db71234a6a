"""Which code is the user's own, which is this package's, and which is a library's."""

import functools
import io
import sys
import sysconfig
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

CACHE = type(functools.cache(len))


def is_builtin(kind: type) -> bool:
    """Whether a class is this package's own, and not a user's subclass."""
    return kind.__module__.partition(".")[0] == "freeriding"


def is_own(thing: Any) -> bool:
    """Whether a class or a function is the user's own."""
    return is_own_module(thing.__module__)


def is_own_module(name: str) -> bool:
    return name == "__main__" or name not in sys.modules or is_users(name, sys.modules[name])


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A function under `functools.cache` would go by its name, to be imported afresh."""
        if isinstance(value, CACHE) and is_own(value.__wrapped__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def by_value(thing: Any) -> bytes:
    """Pickle the user's own modules whole: a worker's import could be of an older or newer edit."""
    already = cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name, module in list(sys.modules.items())
        if name not in already and is_users(name, module)
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(file := io.BytesIO()).dump(thing)
        return file.getvalue()
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def is_users(name: str, module: Any) -> bool:
    """Whether a module is the user's own, and not an installed one."""
    if type(module) is not ModuleType or module.__name__ != name:
        return False
    return name.partition(".")[0] != "freeriding" and is_users_file(vars(module).get("__file__"))


@functools.cache
def is_users_file(file: str | None) -> bool:
    if not file or not file.endswith(".py"):
        return False
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not installed and not file.startswith(sysconfig.get_path("stdlib"))
