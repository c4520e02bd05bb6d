"""NumPy's .npy: a header that gives the type of the samples, but not their tuning."""

import io
import tokenize

from numpy.lib import format as npy

from ..contents import Contents, Given, samples_to_the_end
from ..datatypes import Datatype
from ..notes import Notes
from ..stored import StoredFile


def recognises(file: StoredFile) -> bool:
    return file.head.startswith(b"\x93NUMPY")


def read(file: StoredFile, given: Given, notes: Notes) -> Contents:
    advice = "save one row of complex samples, as in numpy.save(name, iq.astype('complex64'))"
    head = io.BytesIO(file.head)
    try:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(head) == (1, 0) else npy.read_array_header_2_0
        )
        shape, _, dtype = read_header(head)
    except (ValueError, SyntaxError, tokenize.TokenError):
        raise ValueError(f"{file.path} has a NumPy header that cannot be read: {advice}") from None
    if dtype.kind != "c" or dtype.itemsize > 16 or sum(length > 1 for length in shape) > 1:
        raise ValueError(f"{file.path} holds an array of {dtype} with the shape {shape}: {advice}")
    datatype = Datatype("f", dtype.itemsize // 2, dtype.byteorder == ">")
    return samples_to_the_end(file, given.datatype_or(datatype, notes), head.tell(), notes)
