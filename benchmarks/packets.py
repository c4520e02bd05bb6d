"""How many packets examples/packet_receiver.grc decodes, at each of several SNRs."""

import os
import runpy
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any

import pmt
from gnuradio import gr
from PyQt5.QtWidgets import QApplication

EXAMPLE = Path(__file__).parents[1] / "examples/packet_receiver.grc"
PACKETS, SNRS_DB = 600, (15, 12, 10, 8)


class _payload_sink(gr.basic_block):
    """Keeps the payloads, until one comes that is past those counted."""

    def __init__(self) -> None:
        super().__init__("payload_sink", None, None)
        self.payloads: set[bytes] = set()
        self.done = threading.Event()
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.take)

    def take(self, pdu: Any) -> None:
        self.payloads.add(payload := bytes(pmt.u8vector_elements(pmt.cdr(pdu))))
        if payload > b"packet %08d." % (PACKETS + 2):
            self.done.set()


def correct_packets(top: Any, snr_db: float) -> int:
    sink = _payload_sink()
    top.set_snr_db(snr_db)
    top.throttle.set_sample_rate(1e9)
    top.msg_disconnect(top.decoded, "pdus", top.printer, "print")
    top.msg_connect(top.decoded, "pdus", sink, "in")
    top.start()
    sink.done.wait()
    top.stop()
    top.wait()
    return len(sink.payloads & {b"packet %08d." % number for number in range(PACKETS)})


def main() -> None:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    gr.logging().set_default_level(gr.log_levels.err)
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["grcc", "--output", folder, EXAMPLE], check=True, capture_output=True)
        flowgraph = runpy.run_path(f"{folder}/{EXAMPLE.stem}.py")[EXAMPLE.stem]
    print(f"| SNR in the packet's bandwidth | Correct packets, of {PACKETS} |\n|---|---|")
    for snr_db in SNRS_DB:
        print(f"| {snr_db} dB | {correct_packets(flowgraph(), snr_db)} |", flush=True)
    application.quit()


if __name__ == "__main__":
    main()
