"""The process that has the radio. It senses until it is told to stop, or until anything goes wrong."""

import ctypes
import gc
import os
import signal
import threading
import traceback
import uuid
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from gnuradio import gr

from ...core.files import readable
from ...runtime.running import STOP_PATIENCE_S, run_flowgraph
from ...runtime.sinks import typed_sink
from ...sources.radios.radio import StallWatch, radio_source
from .link import Outbox
from .messages import Alive, Failed, Notice, Opened
from .recorder import Recorder
from .schedule import Schedule
from .station_file import Station
from .stays import Stays
from .switch import watch_switch
from .watch_readings import WatchReadings
from .watches import make_posts, open_radio

_PR_SET_PDEATHSIG = 1


class _Sensing:
    def __init__(self, station: Station, radio: radio_source, connection: Connection, send: Outbox) -> None:
        self._radio, self._connection, self._send = radio, connection, send
        self._is_stopped = False
        self._posts = posts = make_posts(radio, station)
        schedule = Schedule(posts, station.cycle_s)
        stays = Stays(max(each.rate_hz for each in posts)) if station.recordings else None
        self._switch = watch_switch(radio, schedule, stays, station.radio.settling_s)
        run = uuid.uuid4().hex[:12]
        self._readings = {each: WatchReadings(each, self._switch, send, station.name, run) for each in posts}
        self._sinks = [typed_sink(each, name="specsense_monitor") for each in self._readings.values()]
        self._top = gr.top_block()
        self._top.connect(radio, self._switch)
        for port, (post, sink) in enumerate(zip(posts, self._sinks, strict=True)):
            self._top.connect((self._switch, port), post.sensor)
            self._top.msg_connect(post.sensor, "occupancy", sink, "in")
        self._recorder = None
        if station.recordings and stays:
            self._recorder = Recorder(station.recordings, schedule, stays, self._readings, send)

    def run(self) -> None:
        facts = [each.watch.fact(is_swept=bool(each.hops)) for each in self._posts]
        self._send(Opened(readable(self._radio.device), facts, [str(each) for each in self._posts]))
        recording = threading.Thread(target=self._recorder.run if self._recorder else None, daemon=True)
        recording.start()
        signal.signal(signal.SIGTERM, self._stop)
        gc.freeze()  # Searching all that was set up for garbage would stall the flowgraph's threads
        blocks = self._switch, *self._sinks, *(each.sensor for each in self._posts)
        try:
            while not self._is_stopped:
                self._switch.prepare()
                self._stalls = StallWatch(self._radio)
                run_flowgraph(self._top, *blocks, tick=self._tick)
                if not (self._is_stopped or self._switch.wants_another_rate):
                    raise RuntimeError("the radio's driver has ended its stream: check its cable and power")
        finally:
            for readings in self._readings.values():
                readings.close()
            if self._recorder:
                self._recorder.stop()
            recording.join(STOP_PATIENCE_S)

    def _stop(self, *_: object) -> None:
        self._is_stopped = True

    def _tick(self) -> bool:
        self._stalls.check()
        while self._recorder and self._connection.poll():
            self._recorder.record(self._connection.recv())
        if self._send.is_empty:
            dropped, self._send.dropped = self._send.dropped, 0
            self._send(
                Notice(f"The store fell behind, and {dropped} readings were lost.") if dropped else Alive()
            )
        return self._is_stopped


def main(descriptor: int, parent: int) -> NoReturn:
    # The kernel's own signal, since a driver that hangs may hold Python's lock.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)
    connection = Connection(descriptor)
    send = Outbox(connection)
    try:
        station = connection.recv()
        radio = open_radio(station)
        send(Alive())
        _Sensing(station, radio, connection, send).run()
    except Exception as error:
        if os.environ.get("SPECSENSE_TRACEBACK"):
            traceback.print_exception(error)
        text = str(error) if isinstance(error, ValueError | RuntimeError | OSError) else repr(error)
        send(Failed(text, isinstance(error, ValueError)))
    with suppress(OSError):
        send.close()
    os._exit(0)  # An orderly exit would wait for a driver's thread, which may never return
