"""Gathers many stations from an MQTT broker, and serves their page."""

import argparse
import threading
from contextlib import closing
from pathlib import Path

from gnuradio.specsense.core.units import parse_bytes
from gnuradio.specsense.outputs.mqtt.connection import Address, new_client
from gnuradio.specsense.runtime.running import on_stop_signal
from gnuradio.specsense.station.alerts.rules import AlertRules
from gnuradio.specsense.station.hub.receiver import new_counts
from gnuradio.specsense.station.hub.service import Hub
from gnuradio.specsense.station.intake import Intake
from gnuradio.specsense.station.store.retention import DEFAULT_SIZE_BYTES
from gnuradio.specsense.station.store.writer import Store
from gnuradio.specsense.station.web import DEFAULT_LISTEN
from gnuradio.specsense.station.web.server import Page

from .. import failures, options
from ..page_options import add_listen_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--mqtt",
        required=True,
        metavar="URL",
        help="the broker that the stations publish to, as mqtt://HOST[:PORT][/PREFIX]",
    )
    add("--store", required=True, type=Path, metavar="FILE", help="the SQLite database to create or add to")
    add_listen_argument(parser)
    add(
        "--size",
        type=options.argument_type(parse_bytes),
        default=DEFAULT_SIZE_BYTES,
        metavar="SIZE",
        help="the most disk space that the store may use, such as 20GB (default "
        f"{DEFAULT_SIZE_BYTES / 1e9:g}GB)",
    )
    add(
        "--silence",
        type=options.positive_seconds,
        default=AlertRules.silence_s,
        metavar="S",
        help=f"raise an alert when a sensor sends nothing for this long (default {AlertRules.silence_s:g}s)",
    )
    add("--title", default="Hub", metavar="TEXT", help="the heading of the web page")
    parser.epilog = (
        "The broker's credentials come from SPECSENSE_MQTT_USERNAME and SPECSENSE_MQTT_PASSWORD. Ctrl-C or "
        "SIGTERM stops the hub. The broker keeps the stations' messages until the hub is started again."
    )


def run(args: argparse.Namespace) -> None:
    address, counts, stop = Address.of_url(args.mqtt), new_counts(), threading.Event()
    new_client(address, "check")  # A mistake in the certificates or the page's address must leave no store
    with (
        on_stop_signal(stop.set),
        closing(Page(args.listen or DEFAULT_LISTEN, args.store, args.title, counters=counts.copy)) as page,
        closing(Store(args.store, args.size, fuses=True)) as store,
    ):
        hub = Hub(Intake(store, [page]), address, args.silence, failures.tell, counts)
        with page:
            print(f"The page is at {page.url}", flush=True)
            hub.run(stop)
