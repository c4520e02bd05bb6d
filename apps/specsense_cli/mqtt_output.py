"""The --mqtt output of `scan` and `live`."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gnuradio.specsense.runtime.sinks import Record


@contextmanager
def publishing(args: argparse.Namespace) -> Iterator[Callable[[Record], object]]:
    """Enter it before the files, so that they are whole before it waits for the broker."""
    from gnuradio.specsense.outputs.mqtt import DEFAULT_PERIOD_S, MqttPublisher

    period_s = getattr(args, "period", None) or DEFAULT_PERIOD_S
    publisher = MqttPublisher(args.mqtt, args.name or "", period_s, wait=args.command != "live")
    publisher.broker.connect(wait=True)
    try:
        yield publisher
    finally:
        publisher.close()
    if publisher.lost:
        raise RuntimeError(f"{publisher.lost} messages did not reach {publisher.broker}: check that it is up")
