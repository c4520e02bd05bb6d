"""Logs as rtl_power, soapy_power and hackrf_sweep write them, of air whose truth is known."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
from gnuradio import specsense

START = datetime(2025, 3, 1, 14, 30)


@dataclass
class Station:
    center_hz: float
    width_hz: float
    snr_db: float
    is_on: object = lambda sweep: True


@dataclass
class Log:
    """`floor_db` takes the sweep and a hop's low edge. `shape_db` takes offsets from -1 to 1 across a hop."""

    lows_hz: object = range(430_000_000, 450_000_000, 2_000_000)
    hop_hz: float = 2e6
    bins: int = 50
    averages: int = 200
    sweeps: int = 30
    stations: list = field(default_factory=list)
    floor_db: object = lambda sweep, low_hz: -50.0
    shape_db: object = lambda offset: -4 * offset**6
    window: object = None  # A function such as np.hanning. Without one, bins are independent
    last_twice: bool = True
    start: datetime = START
    sweep_s: float = 10
    seed: int = 0

    def _noise(self, rng, hops):
        if not self.window:
            return rng.gamma(self.averages, 1 / self.averages, (hops, self.bins))
        window = self.window(2 * self.bins)  # The row is a half of the FFT
        samples = rng.standard_normal((hops, self.averages, 4 * self.bins), np.float32).view(np.complex64)
        spectra = np.abs(np.fft.fft(samples * window)[..., : self.bins]) ** 2
        return spectra.mean(axis=1) / (2 * (window**2).sum())

    def levels_db(self):
        """For each sweep, by hop and bin."""
        rng, lows_hz = np.random.default_rng(self.seed), np.array(self.lows_hz, float)
        bin_hz = self.hop_hz / self.bins
        low_hz = lows_hz[:, None] + bin_hz * np.arange(self.bins)
        shape_db = self.shape_db(2 * (np.arange(self.bins) + 0.5) / self.bins - 1)
        for sweep in range(self.sweeps):
            power = np.ones(low_hz.shape)
            for each in self.stations:
                edges_hz = each.center_hz - each.width_hz / 2, each.center_hz + each.width_hz / 2
                inside_hz = np.clip(low_hz + bin_hz, *edges_hz) - np.clip(low_hz, *edges_hz)
                power += each.is_on(sweep) * 10 ** (each.snr_db / 10) * inside_hz / bin_hz
            floor_db = np.array([self.floor_db(sweep, each) for each in lows_hz])[:, None]
            yield 10 * np.log10(power * self._noise(rng, len(lows_hz))) + shape_db + floor_db

    def lines(self):
        for sweep, hops_db in enumerate(self.levels_db()):
            moment = self.start + timedelta(seconds=sweep * self.sweep_s)
            stamp = moment.strftime("%Y-%m-%d, %H:%M:%S" + (".%f" if self.sweep_s % 1 else ""))
            for low_hz, row_db in zip(self.lows_hz, hops_db.tolist(), strict=True):
                levels = ", ".join(f"{each:.2f}" for each in row_db + row_db[-1:] * self.last_twice)
                edges = f"{low_hz:.0f}, {low_hz + self.hop_hz:.0f}"
                # The count is wrong on purpose, since nothing may rest on it.
                yield f"{stamp}, {edges}, {self.hop_hz / self.bins:.2f}, 12345, {levels}\n"

    def text(self):
        return "".join(self.lines())


def hackrf_log(low_mhz=2400, high_mhz=2500, **changes):
    """Each level is one FFT's, and the rows of each 20 MHz come out of order."""
    lows_hz = [(mhz + step) * 10**6 for mhz in range(low_mhz, high_mhz, 20) for step in (0, 10, 5, 15)]
    usual = {"bins": 5, "averages": 1, "window": np.hanning, "shape_db": np.zeros_like, "sweep_s": 0.0125}
    return Log(lows_hz, 5e6, last_twice=False, **usual | changes)


def sensed(folder, log, notes=None, **settings):
    """The records of a `Log`, or of its text or bytes."""
    content = log.text() if isinstance(log, Log) else log
    path, records = folder / "log.csv", []
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    notify = print if notes is None else notes.append
    specsense.Pipeline(path, specsense.Settings(**settings), [records.append], notify=notify).run()
    return records


def share(records, state):
    """For each channel's centre in Hz, the share of the records in which it has that state."""
    centers_hz = np.round((records[0].low_hz + records[0].high_hz) / 2).tolist()
    return dict(
        zip(centers_hz, np.mean([each.state == state for each in records], axis=0).tolist(), strict=True)
    )


def ended_signals(records):
    return [signal for record in records for signal in record.signals or () if signal.phase == "end"]
