"""Keeps the radio's process running, and hands what it sends to the intake."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from msgspec.structs import replace

from ...analysis.readings import Reading
from ...core.units import format_seconds
from ..intake import COMMIT_S, Intake, Listener
from ..store.reader import StoreReader
from ..store.rows import Alert
from .link import Outbox
from .messages import Failed, Notice, Opened, Removed
from .station_file import Station

TICK_S = 0.1
FIRST_WAIT_S, LONGEST_WAIT_S = 1.0, 30.0  # Before the radio is opened again. It doubles with each failure
RECOVERED_S = 60.0  # After a run this long, the wait starts from its least again
SILENCE_S = 15.0  # Of a process that tells of itself ten times a second
OPENING_S, OPENING_WATCH_S = 120.0, 10.0  # A USRP may load its FPGA, and each watch looks around
ENDING_S = 5.0  # For a flowgraph that does not stop, and then for the recordings

# It must find the same packages as this process did, and none in the working folder.
_START = "import sys; sys.path[:] = sys.argv[3:]; from {} import main; main(*map(int, sys.argv[1:3]))"


class _RadioProcess:
    def __init__(self, station: Station) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            code = _START.format(f"{__package__}.radio_process")
            self._process = subprocess.Popen(
                [sys.executable, "-c", code, str(theirs.fileno()), str(os.getpid()), *sys.path],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # So that Ctrl-C reaches only the main process
            )
        self.connection = Connection(ours.detach())
        self.send = Outbox(self.connection)
        self.send(station)

    def ask_to_end(self) -> None:
        self._process.terminate()

    def close(self) -> int | None:
        """Gives its exit status, or None if it is stuck in the kernel, as it can be on a broken USB port."""
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(ENDING_S)
        with socket.socket(fileno=os.dup(self.connection.fileno())) as end, suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)  # Frees the outbox, if it is waiting
        self.send.close()
        self.connection.close()
        return self._process.returncode


def _first_line(text: str) -> str:
    """Without the list of radios to choose from, which is for the command line."""
    return (
        text.partition(" These radios were found:")[0]
        .partition(" No radio was found.")[0]
        .strip()
        .rstrip(".")
    )


class Supervisor(Listener):
    """Add it to the intake's listeners, so that alerts are recorded. Call `run` from the main thread."""

    def __init__(self, station: Station, intake: Intake, notify: Callable[[str], object]) -> None:
        self._station, self._intake, self._notify = station, intake, notify
        self._process: _RadioProcess | None = None
        self._trouble: str | None = None
        self._has_worked = False
        self._lines: list[str] = []
        self._reopenings = 0

    def on_alert(self, alert: Alert, is_new: bool) -> None:
        if is_new and self._process and self._station.recordings and alert.center_hz and alert.bandwidth_hz:
            self._process.send(alert)

    def run(self, is_over: Callable[[], bool]) -> None:
        """Raises ValueError if the radio refuses what the file asks of it. Its other failures are sat out."""
        wait_s = FIRST_WAIT_S
        while not is_over():
            began_s = time.monotonic()
            failure = self._run_once(is_over)
            if is_over() or not failure:
                return
            # A radio that has taken these settings before, and now refuses them, is not well.
            if failure.is_mistake and not self._has_worked:
                raise ValueError(failure.text)
            if time.monotonic() - began_s > RECOVERED_S and not self._trouble:
                wait_s = FIRST_WAIT_S
            self._report(_first_line(failure.text), wait_s)
            again_s, wait_s = time.monotonic() + wait_s, min(2 * wait_s, LONGEST_WAIT_S)
            while time.monotonic() < again_s and not is_over():
                time.sleep(TICK_S)
                self._intake.tick()

    def _run_once(self, is_over: Callable[[], bool]) -> Failed | None:
        self._process = process = _RadioProcess(self._station)
        try:
            failure = self._follow(process, is_over)
        finally:
            self._process, status = None, process.close()
        if failure or is_over():
            return failure
        cause = signal.strsignal(-status) if status and status < 0 else f"status {status}"
        return Failed(f"the radio's process has ended unexpectedly ({cause})", is_mistake=False)

    def _follow(self, process: _RadioProcess, is_over: Callable[[], bool]) -> Failed | None:
        """Until the process fails or ends."""
        patience_s = OPENING_S + OPENING_WATCH_S * len(self._station.watches)
        silent_s, is_ending = 0.0, False
        while silent_s < patience_s:
            if not is_ending and is_over():
                process.ask_to_end()
                is_ending, silent_s, patience_s = True, 0, ENDING_S
            self._intake.tick()
            # Only the waits here are counted, so that a slow disk or a suspend is not blamed on the radio.
            if not process.connection.poll(TICK_S):
                silent_s += TICK_S
                continue
            try:
                message, silent_s = pickle.loads(process.connection.recv_bytes()), 0
            except (EOFError, OSError):
                return None
            if isinstance(message, Failed):
                return message
            if isinstance(message, Opened) and not is_ending:
                patience_s = SILENCE_S
            self._take(message)
        return Failed(f"the radio's driver has not answered for {patience_s:.0f} s", is_mistake=False)

    def _take(self, message: object) -> None:
        name = self._station.name
        if isinstance(message, Reading):
            if self._trouble:
                self._reopenings += 1
                self._trouble = None
                self._intake.describe(name, trouble=None, reopenings=self._reopenings)
                self._notify("The radio is working again." if self._has_worked else "The radio is working.")
            self._has_worked = True
            self._intake.reading(message)
            if message.tally.end_s - message.tally.start_s >= COMMIT_S:  # A long sweep has waited enough
                self._intake.commit(time.time())
        elif isinstance(message, Opened):
            self._intake.describe(name, device=message.device, watches=message.watches)
            for line in message.lines if message.lines != self._lines else ():
                self._notify(line)
            self._lines = message.lines
        elif isinstance(message, Alert):
            self._intake.alert(message)
        elif isinstance(message, Removed):
            self._forget(message.recordings)
        elif isinstance(message, Notice):
            self._notify(message.text)

    def _forget(self, recordings: set[str]) -> None:
        self._intake.commit(time.time())
        with StoreReader(self._station.store) as reader:
            alerts = [each for each in reader.alerts() if each.recording in recordings]
        for alert in alerts:
            self._intake.alert(replace(alert, recording=None))

    def _report(self, cause: str, wait_s: float) -> None:
        """The same trouble is told once, however long it lasts."""
        trouble = f"{cause[:1].upper()}{cause[1:]}."
        with self._intake.lock:
            self._intake.store.end_signals(self._station.name)
        if trouble != self._trouble:
            self._trouble = trouble
            self._intake.describe(self._station.name, trouble=trouble)
            self._notify(
                f"{trouble} Trying again in {format_seconds(wait_s)}, and repeatedly until it works."
            )
