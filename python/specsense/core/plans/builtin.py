"""The plans that ship with the module."""

from functools import cache
from pathlib import Path

import tomli

from ...specsense_python import Channel


@cache
def builtin_plans() -> dict[str, list[dict]]:
    return tomli.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def builtin_channels(name: str) -> list[Channel]:
    channels = []
    for run in builtin_plans()[name]:
        for index in range(run.get("count", 1)):
            center_hz = run["center_hz"] + index * run.get("step_hz", run["width_hz"])
            named_hz = center_hz + run.get("name_offset_hz", 0)
            label = run["name"].format(n=run.get("first", 0) + index, mhz=named_hz / 1e6)
            channels.append(Channel(center_hz - run["width_hz"] / 2, center_hz + run["width_hz"] / 2, label))
    return channels
