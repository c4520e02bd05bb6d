"""The time from a frame's last sample to its message, with samples paced as a radio's are."""

import os
import struct
import subprocess
import sys
import time
from fcntl import F_SETPIPE_SZ, fcntl
from typing import Any

import numpy as np
import pmt
from gnuradio import blocks, gr, specsense

RATE_HZ, FRAME_S, FRAMES, WARM_UP_FRAMES = 20e6, 1e-3, 4000, 200


class _idle_block(gr.basic_block):
    """Does nothing with a frame but send a message."""

    def __init__(self, frame_samples: int) -> None:
        super().__init__("idle", in_sig=[np.complex64], out_sig=None)
        self._frame_samples, self._pending = frame_samples, 0
        self._message = pmt.cons(pmt.make_dict(), pmt.make_f32vector(1, 0))
        self.message_port_register_out(pmt.intern("occupancy"))

    def forecast(self, *_: Any) -> list[int]:
        return [1]

    def general_work(self, inputs: list[np.ndarray], _: Any) -> int:
        frames, self._pending = divmod(self._pending + len(inputs[0]), self._frame_samples)
        for _ in range(frames):
            self.message_port_pub(pmt.intern("occupancy"), self._message)
        self.consume_each(len(inputs[0]))
        return 0


def _play(frame_samples: int) -> None:
    """In a process of its own: frames to standard output, then the time of each to standard error."""
    noise = np.random.default_rng(0).standard_normal((16, 2 * frame_samples), np.float32) / 10
    fcntl(sys.stdout, F_SETPIPE_SZ, 1 << 20)
    sent_s, start_s = [], time.monotonic()
    for frame in range(FRAMES):
        time.sleep(max(0, start_s + frame * frame_samples / RATE_HZ - time.monotonic()))
        sent_s.append(time.monotonic())
        os.write(sys.stdout.fileno(), noise[frame % len(noise)])
    os.close(sys.stdout.fileno())
    sys.stderr.buffer.write(struct.pack(f"{FRAMES}d", *sent_s))


def latency_s(sensing: bool) -> float:
    """The 99th percentile, of the sensor or of a block that does nothing."""
    sensor = specsense.sensor(RATE_HZ, integration=FRAME_S)
    block = sensor if sensing else _idle_block(sensor.frame_samples)
    received_s: list[float] = []
    sink = specsense.record_sink(lambda _: received_s.append(time.monotonic()))
    command = [sys.executable, __file__, str(sensor.frame_samples)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as radio:
        assert radio.stdout and radio.stderr
        top = gr.top_block()
        source = blocks.file_descriptor_source(gr.sizeof_gr_complex, os.dup(radio.stdout.fileno()))
        source.set_min_output_buffer(0, 1 << 18)  # As the sensor has it
        top.connect(source, block)
        top.msg_connect(block, "occupancy", sink, "in")
        top.run()
        sent_s = np.frombuffer(radio.stderr.read())
    return float(np.quantile((received_s - sent_s)[WARM_UP_FRAMES:], 0.99))


if __name__ == "__main__":
    _play(int(sys.argv[1]))
