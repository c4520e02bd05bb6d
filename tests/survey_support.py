"""Records with known states, and logs of them, made without the sensor."""

import csv
import json
from datetime import datetime, timezone

import numpy as np
from gnuradio.specsense.core.records import record_of
from gnuradio.specsense.outputs.base import Context

MIDNIGHT = 1_740_787_200  # 2025-03-01T00:00:00Z
_CODES = {".": 0, "#": 1, "?": 2}


def grid(*rows):
    """One string a band, one character a frame: # busy, . free, ? unknown."""
    return np.array([[_CODES[mark] for mark in row] for row in rows], np.uint8).T


def records(states, frame_s=0.01, start_s=None, low_hz=None, width_hz=25e3, names=None, **extra):
    states = np.asarray(states, np.uint8)
    low_hz = np.array(100e6 + width_hz * np.arange(states.shape[1]) if low_hz is None else low_hz, float)
    count = round(frame_s * 1e6)
    for index, state in enumerate(states):
        elapsed_s = index * count / 1e6
        yield {
            "sample_start": index * count,
            "sample_count": count,
            "time": None if start_s is None else (start_s + int(elapsed_s), elapsed_s % 1),
            "elapsed_s": elapsed_s,
            "center_hz": 100e6,
            "rate_hz": 1e6,
            "low_hz": low_hz,
            "high_hz": low_hz + width_hz,
            "state": state,
            "probability": np.array([0, 1, np.nan], np.float32)[state],
            "power_db": np.array([-80, -60, np.nan], np.float32)[state],
            "snr_db": np.array([-30, 20, np.nan], np.float32)[state],
            "floor_source": "estimated",
            **({"name": names} if names else {}),
            **extra,
        }


def with_airtime(entries, airtime, reason="overload", **extra):
    """Busy bands get that airtime, unknown ones that reason, and free ones no SNR."""
    for record in entries:
        state = record["state"]
        more = {
            "airtime": np.choose(state, [0, airtime, np.nan]).astype(np.float32),
            "snr_db": np.where(state == 1, record["snr_db"], np.nan).astype(np.float32),
            "gain_db": None,
        }
        if (state == 2).any():
            more["reason"] = [reason if each == 2 else None for each in state]
        yield record | more | extra


def news(number, phase, start_s, end_s, low_hz=100e6, width_hz=25e3, day_s=None, **keys):
    """A signal's keys, at the sample rate of `records`. `day_s` is the time of the first sample."""
    return {
        "id": number,
        "phase": phase,
        "time": None if day_s is None else (day_s + int(start_s), start_s % 1),
        "elapsed_s": start_s,
        "duration_s": end_s - start_s,
        "step_s": 1 / 3000,
        "sample_start": round(start_s * 1e6),
        "sample_count": round((end_s - start_s) * 1e6),
        "low_hz": low_hz,
        "high_hz": low_hz + width_hz,
        "center_hz": low_hz + width_hz / 2,
        "bandwidth_hz": width_hz,
        "power_db": -40.0,
        "snr_db": 20.0,
        "peak_snr_db": 23.0,
        "tuned_hz": 100e6,
        "rate_hz": 1e6,
        "channels": [],
    } | keys


def measured(count, news_by_frame, frame_s=1, start_s=None, states=None, **extra):
    """The records of a sensor that measures signals. Its busy bands must make none."""
    entries = list(records(np.ones((count, 1)) if states is None else states, frame_s, start_s, **extra))
    entries[0]["run"] = {"signals": True}
    for index, signals in news_by_frame.items():
        entries[index]["signals"] = signals
    return entries


def typed(entries):
    return list(map(record_of, entries))


def frame_of(state, **keys):
    """One typed record, of which only some keys matter."""
    return record_of(next(records([state])) | keys)


def write(output, entries):
    """As a pipeline would."""
    context = Context()
    with context.targets:
        output.check(context)
        output.open(context)
        for record in entries:
            output.write(record_of(record))
        output.close()


def write_log(path, entries):
    """As another program would, from the documented keys."""
    with open(path, "w") as file:
        for record in entries:
            document = {
                key: [None if x != x else x for x in value.tolist()]
                if isinstance(value, np.ndarray)
                else value
                for key, value in record.items()
                if key != "elapsed_s"
            }
            document["state"] = [("free", "busy", "unknown")[code] for code in document["state"]]
            if record["time"]:
                document["time"] = datetime.fromtimestamp(sum(record["time"]), timezone.utc).isoformat()
            print(json.dumps(document), file=file)
    return path


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def command(*arguments):
    """Runs the command in this process, which saves its start-up time, and gives its exit status."""
    from specsense_cli.main import main

    try:
        return main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return stop.code
