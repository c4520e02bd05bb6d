"""A whole monitor: the store, its listeners, and the radio."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from ...core.files import readable
from ...core.targets import claimed
from ..alerts.watchman import Watchman
from ..intake import Intake, Listener
from ..keys import named
from ..store.rows import Alert
from ..store.writer import Store
from ..web.server import Page
from .station_file import Station
from .supervisor import Supervisor
from .watch_keys import USUAL_RATE_HZ

if TYPE_CHECKING:
    from ..publisher import StationPublisher


class _AlertTeller(Listener):
    def __init__(self, notify: Callable[[str], object]) -> None:
        self._notify = notify

    def on_alert(self, alert: Alert, is_new: bool) -> None:
        if is_new:
            self._notify(f"Alert: {alert.text}")
        elif alert.recording:
            self._notify(f"Recorded it as {alert.recording}.")


class _BrokerTeller(Listener):
    """The publisher keeps trying in silence, in which a wrong address or password would go unnoticed."""

    def __init__(self, publisher: "StationPublisher", notify: Callable[[str], object]) -> None:
        self._broker, self._notify, self._told = publisher.broker, notify, ""

    def on_tick(self, now_s: float) -> None:
        news = f"Publishing to {self._broker}."
        if not self._broker.connected:
            news = (
                "Not publishing yet, and trying again: "
                f"{self._broker.refusal or f'{self._broker} cannot be reached'}."
            )
        if news != self._told:
            self._told = news
            self._notify(news)


def _describe(intake: Intake, station: Station) -> None:
    """Until the radio is open, whether a watch is swept is judged by a usual radio's rate."""
    watches = [
        each.fact(is_swept=each.range_hz[1] - each.range_hz[0] > (each.rate_hz or USUAL_RATE_HZ))
        for each in station.watches
    ]
    intake.describe(
        station.name,
        place=station.place or None,
        latitude=station.latitude,
        longitude=station.longitude,
        device=readable(station.radio.device) or None,
        watches=watches,
        trouble=None,
        reopenings=0,
    )


def run_monitor(station: Station, notify: Callable[[str], object], is_over: Callable[[], bool]) -> None:
    """For the main thread. It returns once `is_over`, with everything saved."""
    folder = station.recordings.folder if station.recordings else None
    with ExitStack() as stack:
        page = stack.enter_context(closing(Page(station.listen, station.store, station.name, folder)))
        listeners: list[Listener] = [page, _AlertTeller(notify)]
        if station.mqtt:
            from ..publisher import StationPublisher

            with named("mqtt"):
                publisher = stack.enter_context(StationPublisher(station.mqtt, station.name))
            listeners += [publisher, _BrokerTeller(publisher, notify)]
        with named("store"):
            store = Store(station.store, station.store_bytes)
        try:
            if folder:
                with named("alerts.recordings"):
                    stack.enter_context(claimed(folder))
            intake = Intake(store, listeners)
            supervisor = Supervisor(station, intake, notify)
            intake.listeners += [Watchman(intake, station.rules), supervisor]
            _describe(intake, station)
            store.commit()
            with page:
                notify(f"The page is at {page.url}, and the store is {station.store}.")
                supervisor.run(is_over)
            store.end_signals(station.name)  # Those of a watch that was waiting for its turn
            intake.commit(time.time())
        except BaseException:
            with suppress(RuntimeError, ValueError):  # The first failure is the one to tell
                store.close()
            raise
        store.close()
