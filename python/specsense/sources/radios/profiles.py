"""What is known of each radio beyond what its driver tells. The facts are in profiles.toml."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import tomli


@dataclass(frozen=True)
class Timing:
    """How long samples from before a retune may keep coming."""

    settling_s: float  # From the return of `retune` until the tuner is stable, and the least latency
    queue_s: float  # The most that can wait between the air and the block's output, after a retune
    transfer_s: float  # The samples that reach the host at a time


class Stage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One stage of gain. With neither `values` nor `steps`, it takes any dB in the driver's range."""

    name: str
    default: float
    hardware: tuple[
        str, ...
    ] = ()  # The models that have it. Of stages with one name, the first that fits counts
    values: tuple[float, ...] = ()  # What it can be set to, in the driver's units
    steps: tuple[int, int, int] | None = None  # The same as the first, the last and the step
    gains_db: tuple[float, ...] = ()  # The gain at each value, where the values are not dB
    reductions_db: tuple[float, ...] = ()  # Or the loss at each
    is_reduction: bool = False  # The values are dB of loss
    drops_fraction: bool = False  # The driver must be given the whole part of a value
    only_by_name: bool = False  # An overall gain leaves it at its default
    # For each value, an overall gain that sets it. Such a stage must be set anew at each start
    through_overall_db: tuple[float, ...] = ()


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are for a radio of which nothing is known, and so are cautious."""

    name: str = "radio"
    package: str = ""  # Its driver, in Debian and in conda-forge
    install: str = ""  # What to do where there is no package
    usb_ids: tuple[str, ...] = ()
    kernel_driver: str = ""  # One that takes the radio for itself
    searches_network: bool = False  # Its driver is never asked to list radios
    rate_hz: float = 2.4e6
    sweep_rate_hz: float | None = None
    lowest_rate_hz: float = 0  # Below it, no filter keeps aliases out
    filter_share: float | None = None  # The widest filter to set, over the rate. None leaves it to the driver
    usable_share: float = 0.7  # At most; a narrower filter lowers it
    settling_s: float = 0.08
    stream_arguments: str = ""
    transfer_samples: int = 131072
    queued_transfers: int = 40
    queue_s: float = 0  # What waits beyond those transfers
    read_whole_transfers: bool = False  # And as bytes, so that the driver has each back at once
    shares_handle: bool = False  # SoapySDR is known to give a second caller the same open device
    tune_can_throw: bool = True
    crashes_on_logging: bool = False  # Its driver's errors must be kept from being written
    direct_sampling_hz: float | None = None  # The highest frequency with `direct_samp`
    stages: tuple[Stage, ...] = ()  # In the order of the signal. With none, the driver shares out the gain


@cache
def profiles() -> dict[str, Profile]:
    text = Path(__file__).with_suffix(".toml").read_text("utf-8")
    return msgspec.convert(tomli.loads(text), dict[str, Profile])


def profile_of(driver: str) -> Profile:
    return profiles().get(driver, Profile())
