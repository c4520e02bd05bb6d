"""Run a radio unattended, with a store, alerts and a live page."""

import argparse
import math
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gnuradio.specsense.core.units import counted, format_hz, format_seconds
from gnuradio.specsense.runtime.running import on_stop_signal
from gnuradio.specsense.station.keys import named
from gnuradio.specsense.station.monitor.running import run_monitor
from gnuradio.specsense.station.monitor.station_file import Station, demo_station, read_station
from gnuradio.specsense.station.monitor.watch_keys import USUAL_RATE_HZ
from gnuradio.specsense.station.web.access import Access

from .. import failures, options
from ..page_options import add_listen_argument

DEMO_OPENING = (
    "This is a simulated radio, with a store that is removed at the end. The station learns what is usual "
    "for 20 s. A new transmitter comes on after 30 s, and raises an alert with a recording. Ctrl-C ends the "
    "demo."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file",
        nargs="?",
        type=Path,
        metavar="STATION.toml",
        help="the station file, which names the radio and the frequency ranges to watch",
    )
    add(
        "--demo",
        action="store_true",
        help="watch a simulated radio, with no station file and a temporary store",
    )
    add(
        "--check",
        action="store_true",
        help="only check the station file, without opening the radio or the store",
    )
    add(
        "--duration",
        type=options.positive_seconds,
        metavar="S",
        help="stop after this time, such as 30s or 2h (default: run until stopped)",
    )
    add_listen_argument(parser)


def run(args: argparse.Namespace) -> None:
    if args.demo == bool(args.file):
        raise ValueError("give either a station file, such as examples/station.toml, or --demo")
    if args.file:
        _run(args, read_station(args.file))
        return
    with tempfile.TemporaryDirectory(prefix="specsense-demo-") as folder:
        _run(args, demo_station(Path(folder)))


def _run(args: argparse.Namespace, station: Station) -> None:
    station = replace(station, listen=args.listen or station.listen)
    with named("--listen" if args.listen else f"{args.file}: listen" if args.file else "the page"):
        Access.of(station.listen)
    if args.check:
        print(*_summary(station), sep="\n")
        return
    if args.demo:
        failures.tell(DEMO_OPENING)
    end_s = time.monotonic() + (args.duration or math.inf)

    def stop() -> None:
        nonlocal end_s
        end_s = -math.inf

    with on_stop_signal(stop):
        run_monitor(station, failures.tell, lambda: time.monotonic() >= end_s)


def _summary(station: Station) -> Iterator[str]:
    yield f"The station {station.name} keeps up to {station.store_bytes / 1e6:g} MB in {station.store}."
    for watch in station.watches:
        low, high = map(format_hz, watch.range_hz)
        channels = counted(len(watch.channels(watch.rate_hz or USUAL_RATE_HZ)), "channel")
        yield f"{watch.name}: {low} to {high} in {channels}, for {watch.share:.0%} of the time."
    if kept := station.recordings:
        yield (
            f"Alerts are recorded for {format_seconds(kept.length_s)} each, in up to "
            f"{kept.quota_bytes / 1e6:g} MB in {kept.folder}."
        )
    yield (
        "No mistake was found. The radio was not opened, so it may still refuse a frequency, a rate or a "
        "gain."
    )
