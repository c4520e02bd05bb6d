"""The option that names a network in the user's own code."""

import argparse
import importlib
import sys
from pathlib import Path

import torch


def add_network_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--network",
        metavar="MODULE:CLASS",
        help="a network of your own, such as mine:Detector for the class Detector in mine.py",
    )


def build_network(name: str | None, seed: int = 0) -> torch.nn.Module | None:
    """The module is looked for in the current folder first, or may be given as a file."""
    if name is None:
        return None
    module_name, _, class_name = name.rpartition(":")
    if not module_name or not class_name.isidentifier():
        raise ValueError(f"--network takes MODULE:CLASS, such as mine:Detector, and not {name!r}")
    folder = Path.cwd()
    if module_name.endswith(".py") or "/" in module_name:
        path = Path(module_name).expanduser()
        folder, module_name = path.resolve().parent, path.name.removesuffix(".py")
    sys.path.insert(0, str(folder))
    try:
        build = getattr(importlib.import_module(module_name), class_name)
        torch.manual_seed(seed)
        return build()
    except Exception as error:  # Whatever the user's code raises
        raise ValueError(f"the network {name} cannot be made ({type(error).__name__}: {error})") from error
