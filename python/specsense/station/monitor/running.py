"""A whole monitor: the store, its listeners, and the radio."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from ...core.files import readable
from ...core.targets import claimed
from ..alerts.watchman import Watchman
from ..intake import Intake, Listener
from ..store.rows import Alert
from ..store.writer import Store
from ..web.server import Page
from .keys import named
from .station_file import Station
from .supervisor import Supervisor
from .watch_keys import USUAL_RATE_HZ


class _AlertTeller(Listener):
    def __init__(self, notify: Callable[[str], object]) -> None:
        self._notify = notify

    def on_alert(self, alert: Alert, is_new: bool) -> None:
        if is_new:
            self._notify(f"Alert: {alert.text}")
        elif alert.recording:
            self._notify(f"Recorded it as {alert.recording}.")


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
                listeners.append(stack.enter_context(StationPublisher(station.mqtt, station.name)))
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
            intake.commit(time.time())
            with page:
                notify(f"The page is at {page.url}, and the store is {station.store}.")
                supervisor.run(is_over)
            intake.commit(time.time())
        except BaseException:
            with suppress(RuntimeError, ValueError):  # The first failure is the one to tell
                store.close()
            raise
        store.close()
