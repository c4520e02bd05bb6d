"""Start GNU Radio Companion, or its compiler, in the Python that has these blocks."""

import argparse
import os
import shutil
import sys

from ..installation import installed_blocks_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("flowgraphs", nargs="*", metavar="FILE.grc", help="the flowgraphs to open or compile")
    parser.add_argument(
        "--compile",
        metavar="DIR",
        help="do not open Companion; compile each flowgraph with grcc to a Python program in DIR",
    )


def run(args: argparse.Namespace) -> None:
    name, options = ("grcc", ["--output", args.compile]) if args.compile else ("gnuradio-companion", [])
    # A launcher made by ./run is a shell script, and already names the right Python.
    program = shutil.which(name)
    if not program:
        raise RuntimeError(f"{name} is not installed: it comes with the `gnuradio` package")
    with open(program) as script:
        interpreter = [sys.executable] if "python" in script.readline() else []
    folders = [installed_blocks_dir(), os.environ.get("GRC_BLOCKS_PATH")]
    os.environ["GRC_BLOCKS_PATH"] = os.pathsep.join(str(folder) for folder in folders if folder)
    os.environ["PYTHONPATH"] = os.pathsep.join(folder for folder in sys.path if folder != os.getcwd())
    del os.environ["GR_CONF_LOG_LOG_LEVEL"]  # Its console shows the blocks' warnings
    command = [*interpreter, program, *options, *args.flowgraphs]
    os.execv(command[0], command)
