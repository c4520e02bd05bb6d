"""A station's long runs: the size and the speed of a month's store, and the alerts of an idle day."""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from gnuradio import gr, specsense
from gnuradio.specsense.analysis.activity import Activity
from gnuradio.specsense.analysis.power import PowerSums
from gnuradio.specsense.analysis.readings import Reading, Readings
from gnuradio.specsense.analysis.tally import SpectrumKey, Tally
from gnuradio.specsense.core.levels import full_scale
from gnuradio.specsense.core.records import Frame, Signal
from gnuradio.specsense.runtime.running import run_flowgraph
from gnuradio.specsense.runtime.sinks import typed_sink
from gnuradio.specsense.station.alerts.rules import AlertRules
from gnuradio.specsense.station.alerts.watchman import Watchman
from gnuradio.specsense.station.intake import Intake
from gnuradio.specsense.station.store.reader import StoreReader
from gnuradio.specsense.station.store.writer import Store

MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86400
CHANNELS, LOW_HZ, WIDTH_HZ, GAIN_DB = 1000, 430e6, 12.5e3, 30.0
BANDS = [(LOW_HZ + n * WIDTH_HZ, LOW_HZ + (n + 1) * WIDTH_HZ, "") for n in range(CHANNELS)]
SIGNALS_A_MINUTE, FLOOR = 10, 1e-8


def signal_at(number: int, start_s: float, channel: int, length_s: float, snr_db: float) -> Signal:
    center_hz = LOW_HZ + (channel + 0.5) * WIDTH_HZ
    return Signal(
        id=number,
        phase="end",
        time=(int(start_s), start_s % 1),
        elapsed_s=start_s % DAY_S,
        duration_s=length_s,
        step_s=0.003,
        sample_start=round(start_s % DAY_S * 2.4e6),
        sample_count=round(length_s * 2.4e6),
        low_hz=center_hz - 5e3,
        high_hz=center_hz + 5e3,
        center_hz=center_hz,
        bandwidth_hz=10e3,
        power_db=snr_db - 80,
        snr_db=snr_db,
        peak_snr_db=snr_db + 2,
        tuned_hz=center_hz,
        rate_hz=2.4e6,
        gain_db=GAIN_DB,
    )


def minutes(first_s: float, count: int) -> Iterator[Reading]:
    """Every channel is in some use, by day more than by night, so that no row of sums is empty."""
    random = np.random.default_rng(0)
    usual_duty, snr = random.uniform(0.1, 1, CHANNELS) ** 4, 10 ** random.uniform(0.5, 3, CHANNELS)
    spectrum = SpectrumKey(BANDS[0][0], BANDS[-1][1], CHANNELS, full_scale(GAIN_DB))
    for minute in range(count):
        start_s, tally = first_s + minute * MINUTE_S, Tally(BANDS)
        daytime = 0.6 - 0.4 * np.cos(2 * np.pi * start_s / DAY_S)
        duty, now_snr = (
            usual_duty * daytime * random.uniform(0.5, 1, CHANNELS),
            snr * random.gamma(20, 0.05, CHANNELS),
        )
        air_s, power, bursts = MINUTE_S * duty, FLOOR * (1 + duty * now_snr), random.poisson(5, CHANNELS) + 1
        figures = {
            **dict.fromkeys(("busy_s", "air_s", "snr_measured_s"), air_s),
            **dict.fromkeys(("on_count", "off_count"), bursts),
            "observed_s": MINUTE_S,
            "watched_s": 2,
            "visits": 200,
            "power_s": power * MINUTE_S,
            "snr_s": now_snr * air_s,
            "longest_on_s": air_s / np.sqrt(bursts),
            "longest_off_s": (MINUTE_S - air_s) / np.sqrt(bursts),
            "peak_power": 2 * FLOOR * now_snr,
            "peak_snr": 2 * now_snr,
        }
        for name, values in figures.items():
            tally[name][:] = values
        tally.gains_db[:] = GAIN_DB
        tally.spectra[spectrum] = PowerSums(
            power * MINUTE_S, np.full(CHANNELS, MINUTE_S), 2 * FLOOR * now_snr
        )
        tally.start_s, tally.end_s, tally.dated, tally.frames = start_s, start_s + MINUTE_S, True, 200
        tally.shortest_frame_s = tally.longest_frame_s = 0.01
        channels = random.choice(CHANNELS, SIGNALS_A_MINUTE, p=duty / duty.sum()).tolist()
        signals = [
            signal_at(
                minute * SIGNALS_A_MINUTE + n,
                start_s + 5 * n,
                each,
                random.uniform(0.1, 4),
                10 * np.log10(now_snr[each]),
            )
            for n, each in enumerate(channels)
        ]
        yield Reading(
            sensor="roof",
            run="month",
            watch="UHF",
            tally=tally,
            activity=Activity.of_tally(tally),
            state=np.zeros(CHANNELS, np.uint8),
            is_clear=np.zeros(CHANNELS, bool),
            signals=signals,
        )


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def month(path: Path, days: float) -> Iterator[str]:
    end_s, largest, count = time.time() // MINUTE_S * MINUTE_S, 0, round(days * DAY_S / MINUTE_S)
    with closing(Store(path)) as store:
        for number, reading in enumerate(minutes(end_s - count * MINUTE_S, count)):
            store.add_reading(reading)
            if number % 10 == 0:
                store.commit()
                largest = max(largest, sum(each.stat().st_size for each in path.parent.glob(f"{path.name}*")))
            if number == count // 10:
                early_megabytes = peak_megabytes()
    yield f"{days:g} days, {count * SIGNALS_A_MINUTE:,} signals: at most {largest / 1e6:.0f} MB."
    yield f"Memory: {early_megabytes:.0f} MB after a tenth, and {peak_megabytes():.0f} MB at the end."
    with StoreReader(path) as reader:
        for kind, oldest_s in reader.usage().oldest_s.items():
            yield f"{kind}: {(end_s - (oldest_s or end_s)) / DAY_S:.1f} days"
    questions: dict[str, Callable[[StoreReader], object]] = {
        "Totals of all of it": lambda reader: reader.tally(),
        "Each of its hours": lambda reader: sum(1 for _ in reader.tallies(longest_s=HOUR_S)),
        "Emitters": lambda reader: reader.emitters(),
        "The latest 1,000 events": lambda reader: reader.latest_events(),
        "Those of its first day": lambda reader: reader.latest_events(end_s=end_s - (days - 1) * DAY_S),
    }
    for name, ask in questions.items():
        began_s = time.perf_counter()
        with StoreReader(path) as reader:
            ask(reader)
        yield f"{name}: {time.perf_counter() - began_s:.2f} s"


def idle(path: Path, days: float, rate_hz: float) -> Iterator[str]:
    """The simulated radio with nothing on the air, through the sensor, as fast as it goes."""
    first_s, rules = int(time.time()), AlertRules(learning_s=MINUTE_S)
    radio = specsense.radio_source("driver=specsense_sim,paced=false", rate_hz, 200e6, takes_commands=False)
    sensor, top = specsense.sensor(rate_hz, 200e6, radio=radio, spectrum_bins=64), gr.top_block()
    with closing(Store(path)) as store:
        intake, sensed_s = Intake(store), 0.0
        intake.listeners.append(Watchman(intake, rules))

        def store_reading(reading: Reading) -> None:
            nonlocal sensed_s
            intake.reading(reading)
            intake.commit(reading.tally.end_s)
            sensed_s = reading.tally.end_s - first_s

        def take(record: Frame) -> None:
            for each in (record, *(record.signals or ())):
                each.time = first_s + int(each.elapsed_s), each.elapsed_s % 1
            readings(record)

        readings, sink = Readings(10, store_reading, "roof", "idle"), typed_sink(take)
        top.connect(radio, sensor)
        top.msg_connect(sensor, "occupancy", sink, "in")
        run_flowgraph(top, sink, sensor, tick=lambda: sensed_s >= days * DAY_S + rules.learning_s)
    with StoreReader(path) as reader:
        signals, alerts = sum(each.count for each in reader.emitters()), reader.alerts()
    yield f"{sensed_s / HOUR_S:.1f} idle hours: {signals} signals and {len(alerts)} alerts."
    yield from (each.text for each in alerts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?", choices=["month", "idle"], default="month")
    parser.add_argument("--days", type=float, help="default: 30 for the month, and 1 idle")
    parser.add_argument("--rate", type=float, default=250e3, help="of the idle radio")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="a new file, in which the store is left")
    args = parser.parse_args()
    if args.keep and args.keep.exists():
        parser.error(f"{args.keep} exists: name another file")
    with tempfile.TemporaryDirectory() as folder:
        path = args.keep or Path(folder) / "roof.db"
        lines = month(path, args.days or 30) if args.run == "month" else idle(path, args.days or 1, args.rate)
        for line in lines:
            print(line, flush=True)


if __name__ == "__main__":
    main()
