"""The examples, compiled by grcc and run."""

import socket
import subprocess
import sys

import numpy as np
import pytest
import yaml
from gnuradio import blocks, gr
from gnuradio.specsense import BUSY, FREE
from live_support import FAST_SIM, FM_STATIONS_MHZ, busy_mhz, run_until

from support import ROOT, column


@pytest.fixture
def example(build, compiled_examples):
    return lambda name, **parameters: build(compiled_examples, name, **parameters)


def test_every_example_compiles(compiled_examples):
    names = {path.stem for path in (ROOT / "examples").glob("*.grc")}
    assert len(names) >= 7 and names <= {path.stem for path in compiled_examples.glob("*.py")}


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.grc")), ids=lambda path: path.stem)
def test_no_block_hides_a_method_of_its_window(path, qt):
    """GRC makes each block an attribute of the window, and one called `show` would keep it from opening."""
    from PyQt5.QtWidgets import QWidget

    names = {block["name"] for block in yaml.safe_load(path.read_text())["blocks"]}
    assert not names & {*dir(QWidget), *dir(gr.top_block)}


def test_the_simulated_band_follows_its_sliders(example):
    top = example("simulated_band")
    top.set_log_pfa(-6)

    def slide(records):
        if len(records) == 20:
            top.set_offset_khz(-90)
        return len(records) > 20 and (column(records[-3:])[:, [6, 11]] == [BUSY, FREE]).all()

    assert run_until(top, top.sensor, slide)[15]["state"][[6, 11]].tolist() == [FREE, BUSY]
    top.display.widget.redraw()
    assert "busy" in top.display.widget.status.text


def test_the_recording_plays_at_its_own_frequency(example):
    top = example("recording")
    top.throttle.set_sample_rate(1e9)
    records = run_until(top, top.sensor, lambda records: len(records) == 100)
    assert records[0]["center_hz"] == 433.92e6
    assert (column(records)[:, 2] == BUSY).mean() == pytest.approx(0.25, abs=0.05)


def test_the_live_radio_is_retuned_by_its_slider(example):
    top = example("live_radio")
    top.sensor.set_pfa(1e-7)

    def slide(records):
        if len(records) == 10:
            top.set_freq_mhz(95)
        return len(records) > 10 and 94.9 in busy_mhz(records[-1])

    records = run_until(top, top.sensor, slide)
    assert {mhz for record in records for mhz in busy_mhz(record)} == {94.9, 99.5, 100.7}


def test_the_sweep_finds_the_stations(example):
    top = example("sweep", device=FAST_SIM)
    top.sensor.set_pfa(1e-6)
    assert busy_mhz(run_until(top, top.sensor, lambda records: len(records) == 2)[-1]) == FM_STATIONS_MHZ


def test_zeromq_carries_the_messages_to_another_process(example, compiled_examples):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    top = example("zeromq_subscriber", address=address)
    command = [sys.executable, compiled_examples / "zeromq_publisher.py", "--address", address]
    with subprocess.Popen(command) as publisher:
        try:
            records = run_until(
                top, top.subscriber, lambda records: (records[-1]["state"] == BUSY).any(), "out"
            )
        finally:
            publisher.terminate()
    assert records[-1]["center_hz"] == 433.92e6 and records[-1]["clock"] == "host"
    assert publisher.returncode == 0


def occupied(sink, step):
    """Whether there is a signal in each of the four channels, for each step of samples."""
    iq = np.array(sink.data(), np.complex64)
    spectra = np.fft.fftshift(
        np.fft.fft(iq[: len(iq) // step * step].reshape(-1, step) * np.hanning(step)), 1
    )
    return (np.abs(spectra / step) ** 2).reshape(len(spectra), 4, -1).sum(axis=2) > 1e-5


def drive_out(top):
    """Runs the dynamic access example until primary users hold every channel."""
    choice, arrivals, marks = top.picker.choice, {0}, [0]

    def chase(records):
        """A primary user takes each channel once the transmitter has settled there."""
        if len(records) - marks[-1] < 22 + len(marks):  # At a different point of a grant each time
            return False
        if len(arrivals) < 4 and choice.channel is not None and choice.channel not in arrivals:
            arrivals.add(choice.channel)
            getattr(top, f"set_primary_{choice.channel + 1}")(1)
            marks.append(len(records))
            return False
        return len(arrivals) == 4

    run_until(top, top.sensor, chase)


def test_the_transmitter_gives_way_within_three_frames_and_is_silent_when_all_are_busy(example):
    top, step = example("dynamic_access"), 1000
    own_sink, primary_sink = blocks.vector_sink_c(), blocks.vector_sink_c()
    top.connect(top.gate, own_sink)
    top.connect(top.primaries, primary_sink)
    drive_out(top)
    own, primary = occupied(own_sink, step), occupied(primary_sink, step)
    frame_steps = top.sensor.frame_samples / step
    arrived = primary.argmax(axis=0)
    assert primary[-1].all() and not own[:, 0].any()
    for channel in (1, 2, 3):
        used = np.flatnonzero(own[:, channel])
        print(f"channel {channel}: left {(used[-1] + 1 - arrived[channel]) / frame_steps:.2f} frames after")
        assert used[0] < arrived[channel] and used[-1] + 1 - arrived[channel] <= 3 * frame_steps
    all_busy = own[round(arrived.max() + 3 * frame_steps) :]
    assert len(all_busy) > 10 * frame_steps and not all_busy.any()


def test_numbered_packets_all_pass_the_gate_and_reach_a_receiver_that_follows_the_moves(example):
    top, step, ramp = example("dynamic_access"), 1000, 128
    queued, own, primary = (blocks.vector_sink_c() for _ in range(3))
    received = blocks.vector_sink_b()
    for block, sink in ((top.own_packets, queued), (top.gate, own), (top.primaries, primary)):
        top.connect(block, sink)
    top.connect(top.crc, received)
    drive_out(top)

    starts = [tag.offset for tag in own.tags() if str(tag.key) == "tx_sob"]
    length = 8 * len(top.packets[0]) * top.samples_per_bit
    sent = np.array(own.data())[np.add.outer(starts, ramp + np.arange(length))]
    shifts = sent / np.reshape(queued.data()[: sent.size], sent.shape)
    turns = shifts[:, 1:] / shifts[:, :-1]
    assert np.abs(turns - turns[:, :1]).max() < 1e-4, "each is the next packet, shifted to a channel"
    assert len(set(np.angle(turns[:, 0]).round(2))) == 3

    # Until the sensor has heard a primary user, packets collide with it.
    own_steps, primary_steps = occupied(own, step), occupied(primary, step)
    count = min(len(own_steps), len(primary_steps))
    collisions = (own_steps[:count] & primary_steps[:count]).any(axis=1)
    clear = [not collisions[start // step : (start + length) // step + 2].any() for start in starts]
    payloads = np.reshape(received.data(), (-1, 8))
    print(f"{len(starts)} packets sent, {sum(clear)} of them in the clear, and {len(payloads)} received")
    assert sum(clear) > 50 and set(np.flatnonzero(clear)) <= set(payloads[:, 0])
    assert (np.diff(payloads[:, 0]) > 0).all() and (payloads[:, 1:] == list(b" hello!")).all()
