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
    "Baseline": "sensing.baseline",
    "Model": "sensing.model",
    "Pipeline": "station.pipeline",
    "OutputError": "station.delivery",
    "Settings": "core.settings",
    "SweepSettings": "core.sweep_settings",
    "open_recording": "sources.files.recording",
    "open_sweep_log": "sources.sweep_logs.log",
    "baseline_meter": "sensing.baseline_meter",
    "burst_extractor": "sensing.extraction.extractor",
    "channel_picker": "access.picker",
    "channel_squelch": "sensing.extraction.squelch",
    "decide": "sensing.stages",
    "detector": "sensing.inference",
    "features": "sensing.stages",
    "jsonl_sink": "outputs.jsonl",
    "load_model": "sensing.model",
    "mqtt_sink": "outputs.mqtt.publisher",
    "narrowband_detector": "sensing.narrowband",
    "occupancy_display": "outputs.display.block",
    "radio_source": "sources.radios.radio",
    "record_sink": "runtime.sinks",
    "recording_source": "sources.files.recording",
    "sensor": "sensing.sensor",
    "statistics": "outputs.statistics",
    "sweep_sensor": "sensing.sweep.sensor",
    "transmit_gate": "access.gate",
}

__all__ = ["MAX_BANDS", "PLANES", "Channel", "pdu_from_record", "psd", "record_from_pdu", *_MODULE_OF]


def __getattr__(name: str) -> Any:
    if name == "outputs":
        return import_module(".outputs", __name__)
    if name not in _MODULE_OF:
        raise AttributeError(f"gnuradio.specsense has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)
