"""Readings with known states and signals, made without the sensor."""

from contextlib import closing

import numpy as np
from gnuradio.specsense.analysis.readings import Readings, Share
from gnuradio.specsense.core.records import record_of, signal_of
from gnuradio.specsense.station.store.writer import Store
from survey_support import MIDNIGHT, news, records


def frames(states, faint=False, start_s=MIDNIGHT, **options):
    """`states` is by frame, then by band. `faint` marks the busy decisions that may be false alarms."""
    faint = np.broadcast_to(faint, np.shape(states))
    for keys, is_faint in zip(records(states, start_s=start_s, **options), faint, strict=True):
        keys["probability"][is_faint], keys["snr_db"][is_faint] = 0.9, -5
        yield record_of(keys | {"run": {"signals": True}})


def readings(states, sensor="roof", period_s=1.0, run="first", watch="", **options):
    taken = []
    with closing(Readings(period_s, taken.append, sensor, run, watch)) as meter:
        for frame in frames(states, **options):
            meter(frame)
    return taken


def share_of(states, **options):
    (reading,) = readings(states, period_s=86400, **options)
    return Share(reading.tally, reading.activity, reading.pfa)


def signal(number, phase, start_s, end_s, low_hz=100e6, width_hz=25e3, **keys):
    """Its times count from midnight."""
    return signal_of(news(number, phase, start_s, end_s, low_hz, width_hz, MIDNIGHT, **keys))


def opened(path, **options):
    return closing(Store(path, **options))
