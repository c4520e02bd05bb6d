"""Spectrum sensing blocks: IQ in, one occupancy message a frame out."""

import os
from importlib import import_module
from typing import Any

from .specsense_python import MAX_BANDS, PLANES, Channel, pdu_from_record, psd, record_from_pdu

__version__ = "0.1.0"

# Unless this is set before it loads, ONNX Runtime reports to its makers under a lasting identifier.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

FREE, BUSY, UNKNOWN = 0, 1, 2
STATE_NAMES = ("free", "busy", "unknown")

# Imported on first use, so that a program pays only for the libraries that it needs.
_MODULE_OF = {
    "Baseline": "baseline",
    "Model": "model",
    "baseline_meter": "baseline_measuring",
    "channel_picker": "live.picker",
    "decide": "stages",
    "detector": "inference",
    "features": "stages",
    "jsonl_sink": "sinks.jsonl",
    "load_model": "model",
    "mqtt_sink": "sinks.mqtt",
    "narrowband_detector": "narrowband",
    "occupancy_display": "display.block",
    "radio_source": "live.radio",
    "record_sink": "sinks.records",
    "recording_source": "sources.recording",
    "sensor": "sensing",
    "statistics": "sinks.statistics",
    "sweep_sensor": "live.sweep",
    "transmit_gate": "live.gate",
}

__all__ = ["MAX_BANDS", "PLANES", "Channel", "pdu_from_record", "psd", "record_from_pdu", *_MODULE_OF]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"gnuradio.specsense has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)
