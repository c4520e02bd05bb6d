"""Turns every failure into a short message."""

import os
import sys
from contextlib import suppress

TRAINING_MODULES = ("torch", "onnx", "onnxscript")
BAD_INPUT = (ValueError, FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError)


class AlreadyReported(Exception):
    """The status is 1, and there is nothing more to say."""


def explain(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name in TRAINING_MODULES:
        return "this command needs PyTorch: run `pip install '.[train]'` in the project's folder"
    if isinstance(error, ImportError):
        return f"{error}: run `specsense doctor`"
    if isinstance(error, BrokenPipeError):
        return "the program that was reading the output has closed it"
    if isinstance(error, OSError) and error.strerror:
        return f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, ValueError | RuntimeError | OSError) else repr(error)


def tell(message: str) -> None:
    with suppress(OSError):  # The terminal may be gone, which must not cost the files
        print(message, file=sys.stderr)


def report(error: Exception) -> None:
    if os.environ.get("SPECSENSE_TRACEBACK"):
        import traceback

        traceback.print_exception(error)
    else:
        tell(f"specsense: {explain(error)}")
