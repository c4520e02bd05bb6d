"""Files that are plainly not samples: text, and the common kinds that begin with a signature."""

import codecs
import re
from itertools import islice

from ..compression import compression_of

# Libraries that guess a file's kind accept signatures of two bytes, which samples often begin with.
# Each of these has at least 32 fixed bits.
_SIGNATURES = {
    "a picture": (
        rb"\x89PNG\r\n",
        rb"\xff\xd8\xff(?:[\xe0-\xef]..(?:JFIF|Exif|http|Adobe|ICC_)|\xdb\x00[C\x84])",
        rb"GIF8[79]a",
        rb"II\*\x00\x08\x00\x00\x00|MM\x00\*\x00\x00\x00\x08",  # TIFF
        rb"BM....\x00{4}..\x00\x00[\x0c\x28\x6c\x7c]\x00{3}",
        rb"RIFF....WEBP",
    ),
    "a PDF document": (rb"%PDF-\d",),
    "an office document": (rb"\xd0\xcf\x11\xe0\xa1\xb1",),
    "an archive": (
        rb"PK\x03\x04.\x00",
        rb"7z\xbc\xaf\x27\x1c",
        rb"Rar!\x1a\x07",
        rb".{257}ustar[\x00 ]",
        rb"\x04\x22\x4d\x18[\x40-\x7f]",  # LZ4
    ),
    "coded audio or video": (
        rb"fLaC[\x00\x80]\x00",
        rb"OggS\x00",
        rb"ID3[\x02-\x04]\x00.[\x00-\x7f]{4}[A-Z]{3}",
        rb"\x00\x00..ftyp",  # MP4
        rb"RIFF....AVI ",
        rb"\x1a\x45\xdf\xa3",  # Matroska
    ),
    "a program": (rb"\x7fELF[\x01\x02]{2}\x01", rb"MZ\x90\x00\x03\x00"),
    "a database": (rb"SQLite format 3\x00",),
    "an HDF5 or MATLAB file": (rb"\x89HDF\r\n", rb"MATLAB \d\.\d MAT-file"),
    "a packet capture": (rb"\xd4\xc3\xb2\xa1\x02\x00", rb"\x0a\x0d\x0d\x0a....\x4d\x3c\x2b\x1a"),
}
# Every coding puts silence at a control code: 0, or 127 in cu8. Tabs, line ends and a log's colours are text.
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f]")
_MAX_CONTROL_SHARE = 0.002  # Random bytes have 11%, and a text may have a stray one
_MIN_SPACE_SHARE = 0.01  # Lines of 100 characters have that many, even with no space in them
_MIN_KINDS_OF_CHARACTER = 3  # Two could be the I and Q of a constant
_MIN_VARIED_KINDS = 10  # As digits have. A noiseless constellation has fewer.


def _is_text_in(head: bytes, encoding: str) -> bool:
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(head)  # It may end within a character
    except UnicodeDecodeError:
        return False
    allowed = int(_MAX_CONTROL_SHARE * len(text))
    if any(islice(_CONTROLS.finditer(text), allowed, None)):
        return False
    characters = set(text)
    if len(characters) < _MIN_KINDS_OF_CHARACTER or text.isspace():
        return False
    spaced = sum(map(text.count, " \t\n")) >= _MIN_SPACE_SHARE * len(text)
    has_lines = spaced and "\n" in characters
    if encoding != "utf-8":  # Almost any bytes can be decoded in these
        return has_lines and any(" " <= each <= "~" for each in characters)
    # Quiet cu8 that lies just under the middle code is a few letters, with no space, digit or stop.
    if len(characters) < _MIN_VARIED_KINDS:
        return has_lines or (text.isascii() and (spaced or "," in characters))
    return min(characters) < "A"


def refuse_unless_samples(head: bytes, name: object) -> None:
    """`head` is the first of the bytes that would be read as samples."""
    for kind, signatures in _SIGNATURES.items():
        if re.match(b"|".join(signatures), head, re.DOTALL):
            advice = "unpack it, and name a recording in it" if kind == "an archive" else "name a recording"
            raise ValueError(f"{name} is {kind}, not IQ samples: {advice}")
    if compression := compression_of(head):
        raise ValueError(f"{name} holds {compression.suffix} data, not IQ samples: decompress it first")
    if any(_is_text_in(head, encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be", "latin-1")):
        raise ValueError(f"{name} is text, not IQ samples: name a recording, which is a binary file")
