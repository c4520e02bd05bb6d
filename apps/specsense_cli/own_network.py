"""The option that names a network in the user's own code."""

import argparse
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

import torch


def add_network_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--network",
        metavar="MODULE:CLASS",
        help="a network of your own, such as mine:Detector for the class Detector in mine.py",
    )


def _module_named(name: str) -> ModuleType:
    """A file is loaded by its path, since a name such as `signal` may be taken by a module that is loaded."""
    path = Path(name if name.endswith(".py") else f"{name}.py").expanduser()
    if not (path.is_file() or name.endswith(".py")):
        sys.path.insert(0, str(Path.cwd()))
        return importlib.import_module(name)
    sys.path.insert(0, str(path.resolve().parent))
    spec = importlib.util.spec_from_file_location(f"own_{path.stem}", path)
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def build_network(name: str | None, seed: int = 0) -> torch.nn.Module | None:
    if name is None:
        return None
    module_name, _, class_name = name.rpartition(":")
    if not module_name or not class_name.isidentifier():
        raise ValueError(f"--network takes MODULE:CLASS, such as mine:Detector, and not {name!r}")
    try:
        build = getattr(_module_named(module_name), class_name)
        torch.manual_seed(seed)
        return build()
    except Exception as error:  # Whatever the user's code raises
        raise ValueError(f"the network {name} cannot be made ({type(error).__name__}: {error})") from error
