"""Where records go. Each module or package here may define an `Output`, and nothing else need list it.

Commands import them all to learn their options, so each imports heavy libraries only when it is used.
"""

import pkgutil
from functools import cache
from importlib import import_module

from .base import FileOutput, Option, Output

__all__ = ["FileOutput", "Option", "Output", "kinds"]


@cache
def kinds() -> dict[str, type[Output]]:
    """Every output that has an option, by the name of its class."""
    modules = [import_module(f".{each.name}", __name__) for each in pkgutil.iter_modules(__path__)]
    members = [each for module in modules for each in vars(module).values() if isinstance(each, type)]
    return {each.__name__: each for each in members if issubclass(each, Output) and each.option}


def __getattr__(name: str) -> type[Output]:
    if not name[:1].isupper() or name not in kinds():
        raise AttributeError(f"there is no output {name!r}")
    return kinds()[name]
