"""How I and Q are coded, by SigMF's names and their usual aliases."""

import re
from typing import NamedTuple

_NAME = re.compile(r"([cr])(f32|f64|[iu](?:8|16|24|32))(?:_(le|be))?")
_ALIASES = {"cs8": "ci8", "sc8": "ci8", "cs16": "ci16", "sc16": "ci16", "cs32": "ci32", "fc32": "cf32"}
# URH's extensions count the bits of I and Q together.
_EXTENSIONS = _ALIASES | {
    "c8": "ci8",
    "c16": "ci16",
    "cfile": "cf32",
    "complex": "cf32",
    "complex16s": "ci8",
    "complex16u": "cu8",
    "complex32s": "ci16",
    "complex32u": "cu16",
}


class Datatype(NamedTuple):
    kind: str  # f, i or u
    value_bytes: int
    big_endian: bool = False

    @property
    def sample_bytes(self) -> int:
        return 2 * self.value_bytes

    @property
    def name(self) -> str:
        order = "_be" if self.big_endian else ""
        return f"c{self.kind}{8 * self.value_bytes}{order}"

    @property
    def sigmf_name(self) -> str:
        if self.value_bytes > 1 and not self.big_endian:
            return f"{self.name}_le"
        return self.name


def parse_datatype(name: str) -> Datatype:
    text = name.strip().lower()
    match = _NAME.fullmatch(_ALIASES.get(text, text))
    if not match:
        raise ValueError(
            f"unknown format {name!r}: use cu8, ci8, ci16, cf32 or another complex SigMF datatype"
        )
    if match[1] == "r":
        raise ValueError(f"{name} samples are real-valued, and sensing needs IQ: convert them to complex")
    value_bytes = int(match[2][1:]) // 8
    return Datatype(match[2][0], value_bytes, match[3] == "be" and value_bytes > 1)


def format_of_extension(suffix: str) -> str | None:
    extension = suffix.removeprefix(".").lower()
    if _NAME.fullmatch(extension):
        return extension
    return _EXTENSIONS.get(extension)
