"""The examples that end each command's --help."""

import argparse

EXAMPLES = {
    "demo": ["", "--model energy --out energy.png"],
    "scan": [
        "capture.cu8 --rate 2.4M --freq 433.92M --picture capture.png",
        "capture.sigmf-meta --channel-width 25k --stats channels.csv",
    ],
    "live": [
        "--device driver=rtlsdr --freq 433.92M --events signals.csv",
        "--device driver=specsense_sim --sweep 88M:108M --duration 10",
    ],
    "monitor": ["--demo", "station.toml --check"],
    "hub": ["--mqtt mqtt://127.0.0.1 --store hub.db"],
    "baseline": [
        "no_antenna.cu8 --rate 2.4M --freq 433.92M --out dongle.json",
        "--device driver=rtlsdr --rate 2.4M --freq 433.92M --gain 30",
    ],
    "calibrate": ["--device driver=rtlsdr --gain 30 --carrier 433.92M --power -70"],
    "report": ["roof.jsonl --report day.html --stats day.csv", "roof.db --last 24h --events day.csv"],
    "simulate": ["--duration 3 --out air", "--random 100 --out data"],
    "train": [
        "--network mine.py:Detector --data data --out mine.onnx",
        "--recordings monday.sigmf-meta --out site.onnx",
    ],
    "export": ["mine.pt --network mine.py:Detector --out mine.onnx"],
    "evaluate": ["--model mine.onnx --model field --json scores.json"],
    "reproduce": ["wideband --case 3 --snr=-4 --models transformer", "narrowband --export"],
    "grc": ["examples/simulated_band.grc", "--compile . examples/recording.grc"],
    "doctor": [""],
}


class ParserWithExamples(argparse.ArgumentParser):
    """An epilog would be wrapped as one paragraph, and an example must stay on its own line."""

    command = ""

    def format_help(self) -> str:
        lines = [f"  {self.prog} {arguments}".rstrip() for arguments in EXAMPLES.get(self.command, [])]
        if not lines:
            return super().format_help()
        return "\n".join([super().format_help(), "examples:" if len(lines) > 1 else "example:", *lines, ""])
