"""The transmit gate. tests/grc has the closed loop."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pmt
import pytest
from gate_support import GRANT, RAMP, RATE_HZ, REFUSAL, gated, grants, length_tags
from gnuradio import blocks, filter, soapy, specsense
from live_support import FAST_SIM, chain
from numpy.testing import assert_array_equal

from support import noise, source_of, tag

ONES = np.ones(5000, np.complex64)
LENGTHS = [1, 700, 1744, 30, 900, 900, 1200] * 6
DATA = noise(sum(LENGTHS))
both_clocks = pytest.mark.parametrize("shared_clock", [False, True])


def assert_lengths_tile_the_bursts(sent):
    """As UHD and Soapy sinks need: they drop samples that no length tag covers."""
    starts, lengths = sent.offsets("packet_len"), sent.values("packet_len")
    assert [*starts[1:], len(sent.iq)] == np.add(starts, lengths).tolist() and starts[0] == 0


@both_clocks
@pytest.mark.parametrize("marks", ["length", "edges", "both"])
def test_packets_wait_for_room_and_go_whole(shared_clock, marks):
    ends = np.cumsum(LENGTHS).tolist()
    tags = [] if marks == "edges" else length_tags(LENGTHS)
    if marks != "length":
        tags += [tag(start, "tx_sob", True) for start in [0, *ends[:-1]]]
        tags += [tag(end - 1, "tx_eob", True) for end in ends]
    sent = gated(DATA, grants(40), tags, shared_clock=shared_clock)
    assert sent.error is None
    assert_array_equal(sent.payload(), DATA)
    assert [len(burst) for burst in sent.bursts()] == sent.values("packet_len")
    assert sent.values("packet_len") == [length + 2 * RAMP for length in LENGTHS]
    assert sent.offsets("packet_len") == sent.offsets("tx_sob")


@both_clocks
@pytest.mark.parametrize("tags", [[], length_tags(LENGTHS)], ids=["stream", "packets"])
def test_nothing_is_lost_and_nothing_is_sent_outside_a_grant(shared_clock, tags):
    sent = gated(DATA, grants(60), tags, shared_clock=shared_clock)
    assert_array_equal(sent.payload(), DATA)
    if shared_clock:
        assert (np.flatnonzero(sent.iq) % 5000).max() == 1999
    else:
        assert sent.per_grant.max() == 2000 and sent.iq.all(), "a radio gets no zeros"
        assert_lengths_tile_the_bursts(sent)


def test_a_packet_may_be_longer_than_the_buffers():
    data = noise(90_000)
    sent = gated(data, grants(9, every_s=1, length_s=0.5), length_tags([45_000] * 2))
    assert len(sent.bursts()) == 2
    assert_array_equal(sent.payload(), data)


@both_clocks
def test_a_stream_is_unbroken_while_grants_overlap(shared_clock):
    data = DATA[:9000]
    sent = gated(data, grants(12, every_s=0.01), shared_clock=shared_clock)
    assert len(sent.bursts()) == 1
    assert_array_equal(sent.payload(), data)
    assert_lengths_tile_the_bursts(sent)


@pytest.mark.parametrize("tags", [[], length_tags([1000] * 5)], ids=["stream", "packets"])
def test_the_ramps_keep_bursts_out_of_other_channels(tags):
    def splatter_db(iq):
        power = np.abs(np.fft.fft(iq, 2**15)) ** 2
        return 10 * np.log10(power[np.abs(np.fft.fftfreq(2**15)) > 0.05].sum() / power.sum())

    assert splatter_db(gated(ONES, grants(9), tags).bursts()[0]) < -70
    assert splatter_db(gated(ONES, grants(9), tags, ramp_samples=0).bursts()[0]) > -40


def test_packets_with_their_own_ramps_pass_as_they_are():
    sent = gated(DATA, grants(40), length_tags(LENGTHS, "size"), length_tag="size", ramp_samples=0)
    assert_array_equal(sent.iq, DATA)
    assert sent.values("size") == LENGTHS and not sent.offsets("packet_len")


@pytest.mark.parametrize("tags", [[], length_tags([1000] * 5)], ids=["stream", "packets"])
def test_other_tags_stay_on_their_samples_but_commands_start_the_burst(tags):
    marked = [0, 999, 1000, 1743, 1744, 4999]
    others = [tag(0, "tx_freq", 1e8), *(tag(offset, "mark", offset) for offset in marked)]
    sent = gated(DATA[:5000], grants(9), tags + others)
    assert sent.values("mark") == marked and sent.offsets("tx_freq") == [0]
    assert_array_equal(sent.iq[sent.offsets("mark")], DATA[marked])


def send_to_a_soapy_sink():
    sink = soapy.sink(FAST_SIM, "fc32", 1, "", "", [""], [""])
    sink.set_length_tag_name("packet_len")
    tags = length_tags(LENGTHS[:7])  # And then a stream
    sent = gated(DATA[:9000], grants(6) + [(0.3 + at_s, each) for at_s, each in grants(9, 0.01)], tags, sink)
    assert_array_equal(sent.payload(), DATA[:9000])
    assert sink.nitems_read(0) == len(sent.iq)


def test_a_real_soapy_sink_takes_every_burst():
    """gr-soapy never initialises its count of a burst's samples, so it needs new memory to be zeroed."""
    zeroed_memory = "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0"
    program = f"import runpy; runpy.run_path({__file__!r})['send_to_a_soapy_sink']()"
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"GLIBC_TUNABLES": zeroed_memory},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert "tG" not in done.stderr and "tP" not in done.stderr


@both_clocks
def test_a_sensor_that_stops_silences_it_and_ends_the_run(shared_clock, capfd):
    assert not gated(ONES, [], shared_clock=shared_clock).iq.any()
    for script in (grants(1), grants(1, every_s=0.01)):
        sent = gated(ONES, script, shared_clock=shared_clock)
        assert np.flatnonzero(sent.iq).max() == 1999 and abs(sent.iq[1999]) < 1e-3
    assert "the rest of the input is not sent" in "".join(capfd.readouterr())


def test_an_old_answer_opens_the_gate_for_less_or_not_at_all():
    assert len(gated(ONES, grants(1, age_s=0.015)).iq) == 500
    assert not len(gated(ONES, grants(1, age_s=0.5)).iq)


def test_a_grant_runs_out_while_the_sink_is_stalled():
    def stall(gate, picker):
        if gate.nitems_written(0):
            picker.now_s = max(picker.now_s, 0.03)

    sent = gated(ONES, grants(1), on_write=stall)
    assert np.count_nonzero(sent.iq) <= 200 + RAMP + 1
    assert_lengths_tile_the_bursts(sent)


NONSENSE = ["text", {"transmit": True}, 5, GRANT | {"length_s": np.inf}, GRANT | {"age_s": np.nan}]


@pytest.mark.parametrize("message", [REFUSAL, *NONSENSE])
def test_a_refusal_or_nonsense_shuts_the_gate(message):
    assert not len(gated(ONES, [(0, GRANT), (0, message)]).iq)


@pytest.mark.parametrize(
    ("tags", "on_air"),
    [([], 400 + RAMP), (length_tags([500] * 10), 500 + 2 * RAMP)],
    ids=["stream", "packets"],
)
def test_a_refusal_ends_a_stream_at_once_and_a_packet_at_its_end(tags, on_air):
    def refuse(gate, _):
        if gate.nitems_written(0) == 400:
            gate.handle_grant(pmt.to_pmt(REFUSAL))

    sent = gated(DATA[:5000], grants(9), tags, on_write=refuse)
    assert np.count_nonzero(sent.bursts()[0]) == np.count_nonzero(sent.iq[: sent.per_grant[0]]) == on_air
    payloads = [np.trim_zeros(burst)[RAMP:-RAMP] for burst in sent.bursts()]
    assert_array_equal(np.concatenate(payloads), DATA[:5000])
    assert_lengths_tile_the_bursts(sent)


def test_the_gate_shifts_to_the_channel_unless_it_would_alias():
    script = [(0, GRANT), (0.05, GRANT | {"freq": 99.98e6})]
    bursts = gated(ONES, script, center_freq=100e6).bursts()
    assert [np.abs(np.fft.fft(burst[500:1500])).argmax() for burst in bursts] == [100, 800]
    assert not len(gated(ONES, script[:1], center_freq=99.9e6).iq)


def test_a_sink_that_cannot_send_bursts_can_have_zeros():
    gate, sink = specsense.transmit_gate(RATE_HZ, idle_zeros=True), blocks.vector_sink_c()
    chain(source_of(ONES), gate, blocks.head(8, 20_000), sink).run()
    assert sink.data() == [0] * 20_000


def test_a_simulation_goes_on_when_a_filter_holds_back_the_end_of_each_frame():
    gate, air = specsense.transmit_gate(1e6, 0, shared_clock=True), blocks.add_cc()
    sensor, sink = specsense.sensor(1e6, bands=4), blocks.vector_sink_c()
    picker = specsense.channel_picker(min_idle=0, blank_tail=0)
    top = chain(source_of(DATA, length_tags(LENGTHS)), gate, filter.fft_filter_ccf(1, [1] + [0] * 100), air)
    top.connect(blocks.vector_source_c(noise(100_003, 1).tolist(), True), (air, 1))
    top.connect(air, sensor)
    top.connect(gate, sink)
    top.msg_connect(sensor, "occupancy", picker, "in")
    top.msg_connect(picker, "grant", gate, "grant")
    top.run()
    assert np.count_nonzero(sink.data()) == len(DATA) + 2 * RAMP * len(LENGTHS)


@pytest.mark.parametrize(
    ("tags", "changes", "cause"),
    [
        (length_tags([1745]), {}, "a packet needs 2,001 samples with its ramps, but a grant lasts 2,000"),
        (length_tags([10**12]), {}, "raise the picker's talk_frames"),
        (length_tags([1700]), {"age_s": 0.001}, "100 grants in a row came too late"),
        ([tag(0, "tx_sob", True)], {}, "no tx_eob"),
        ([], {"length_s": 0.002}, "a burst needs 257 samples"),
        ([tag(0, "packet_len", "long")], {}, "must be a positive number of samples"),
        ([tag(0, "packet_len", 0)], {}, "must be a positive number of samples"),
        ([tag(0, "packet_len", 900), tag(500, "packet_len", 900)], {}, "inside the one from sample 0"),
    ],
)
def test_what_could_never_be_sent_is_an_error(tags, changes, cause):
    sent = gated(DATA, grants(120, **changes), tags)
    assert cause in str(sent.error) and not len(sent.iq)


def test_a_spell_of_stale_grants_is_no_error():
    script = [*grants(120, age_s=0.015), (7, GRANT)]
    assert len(gated(ONES[:1000], script, length_tags([1000])).bursts()) == 1


def test_an_input_that_ends_inside_a_packet_is_an_error_after_the_whole_ones():
    sent = gated(DATA[:2500], grants(9), length_tags([1000] * 3))
    assert "ended 500 samples into a packet" in str(sent.error)
    assert_array_equal(sent.payload(), DATA[:2000])


def test_length_tags_that_count_bytes_get_a_warning(capfd):
    gated(ONES, grants(9), [tag(offset, "packet_len", 10) for offset in (0, 800, 1600)])
    assert "".join(capfd.readouterr()).count("do the length tags count samples?") == 1


@pytest.mark.parametrize("options", [{"samp_rate": 0}, {"ramp_samples": -1}, {"ramp_samples": 0.5}])
def test_bad_settings_are_refused(options):
    with pytest.raises(ValueError, match="give a"):
        specsense.transmit_gate(**{"samp_rate": RATE_HZ} | options)
