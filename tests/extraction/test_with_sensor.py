"""The extractor and the squelch, beside a real sensor."""

import threading

import numpy as np
import pmt
import pytest
from extraction_support import TUNED_HZ, baseband, burst_sink, error_db, packets, run_extractor
from gnuradio import blocks, gr, pdu, specsense
from live_support import PATIENCE_S

from support import RATE, keyed, noise, rx_time, source_of, tag

OFFSET_HZ, WIDTH_HZ = 200e3, 40e3
COUNT = (
    102 * specsense.sensor(RATE).frame_samples
)  # Whole frames, since the sensor says nothing of what is left over
SPANS = [(200_000, 230_000), (400_000, 405_000), (600_000, 900_000), (1_000_000, COUNT)]


def match_db(got, signal, first, decimation, offset_hz):
    """At an SNR of 30 dB, the noise in the passband and the margins gives about -25."""
    return error_db(got, baseband(signal, first, len(got), decimation, offset_hz / RATE))


def test_no_burst_is_lost_from_a_file_that_is_longer_than_the_history():
    count = 10 * COUNT
    spans = [(start, start + 6000) for start in range(100_000, count, 50_000)] + [(count - 9000, count)]
    period = packets(1_000_000, [(0, 1_000_000)], OFFSET_HZ, WIDTH_HZ, 30)
    signal = np.resize(period, count) * keyed(count, spans, 64)
    sensor, extractor = specsense.sensor(RATE, TUNED_HZ), specsense.burst_extractor(RATE)
    bursts = run_extractor(source_of(signal + noise(count)), sensor, extractor)
    assert len(bursts) == len(spans) and extractor.lost_bursts() == 0
    for burst, (start, end) in zip(bursts, spans, strict=True):
        first, step = burst["sample_start"], burst["decimation"]
        assert start - 0.03 * RATE < first < start and first + len(burst["iq"]) * step >= end
        inside = burst["iq"][: (count - 500 - first) // step]
        assert match_db(inside, signal, first, step, burst["center_hz"] - TUNED_HZ) < -18


@pytest.mark.parametrize("how", ["restart", "unlock"])
def test_the_samples_stay_those_that_the_sensor_means_when_the_flowgraph_is_interrupted(how):
    count = 1 << 17
    iq = packets(count, [(50_000, 70_000)], OFFSET_HZ, WIDTH_HZ, 30) + noise(count)
    source = blocks.vector_source_c(iq.tolist(), True)
    sensor, extractor, sink = specsense.sensor(RATE), specsense.burst_extractor(RATE), burst_sink()
    arrived = threading.Semaphore(0)
    counter = specsense.record_sink(lambda _: arrived.release())
    top = gr.top_block()
    top.connect(source, sensor)
    top.connect(source, extractor)
    top.msg_connect(sensor, "signals", extractor, "signals")
    top.msg_connect(extractor, "bursts", sink, "in")
    top.msg_connect(extractor, "bursts", counter, "in")
    top.start()
    for interruptions_left in (3, 2, 1, 0):
        goal = len(sink.bursts) + 10
        while len(sink.bursts) < goal:
            assert arrived.acquire(timeout=PATIENCE_S)
        if not interruptions_left:
            break
        if how == "restart":
            top.stop()
            top.wait()
            top.start()
        else:
            top.lock()
            top.unlock()
    top.stop()
    top.wait()
    assert extractor.error is None
    split = {each["id"] for each in sink.bursts if each["part"]}  # By an interruption, which is a gap
    whole = [
        each for each in sink.bursts if each["id"] not in split and abs(each["signal_count"] - 20_000) < 1500
    ]
    assert len(whole) > 25
    cut_short = 0
    for burst in whole:
        on = np.flatnonzero(np.abs(burst["iq"]) > 3)
        start = burst["sample_start"] + on[0] * burst["decimation"]
        length = np.ptp(on) * burst["decimation"]
        # An interruption may take a packet's first or last samples. Its burst then has no margin there.
        if min(on[0], len(burst["iq"]) - on[-1]) * burst["decimation"] < 300:
            cut_short += 1
            assert -1500 < start - burst["signal_start"] < burst["signal_count"] - length + 1500
        else:
            assert start == pytest.approx(burst["signal_start"], abs=1500)
            assert length == pytest.approx(20_000, abs=300)
    assert cut_short <= 7  # Four stops and three starts


def run_squelch(iq, sinks, tags=(), **options):
    top, source, sensor = gr.top_block(), source_of(iq, tags), specsense.sensor(RATE, TUNED_HZ)
    squelch = specsense.channel_squelch(RATE, TUNED_HZ + OFFSET_HZ, 50e3, **options)
    top.connect(source, sensor)
    top.connect(source, squelch)
    top.msg_connect(sensor, "occupancy", squelch, "occupancy")
    for sink in sinks:
        top.connect(squelch, sink)
    return top, squelch, (source, sensor)


@pytest.fixture(scope="module")
def channel():
    """The channel's own signal, and all that is received: a neighbour too, at other times."""
    own = packets(COUNT, SPANS, OFFSET_HZ, WIDTH_HZ, 30)
    return own, own + packets(COUNT, [(100_000, 500_000)], 300e3, WIDTH_HZ, 30, seed=5) + noise(COUNT)


def tagged(sink, key):
    return [(each.offset, pmt.to_python(each.value)) for each in sink.tags() if str(each.key) == key]


def test_the_squelch_passes_each_burst_of_its_channel_whole_and_nothing_else(channel):
    own, received = channel
    sink = blocks.vector_sink_c()
    top, squelch, _ = run_squelch(received, [sink], [tag(0, "rx_time", rx_time(1_700_000_000))])
    top.run()
    iq, step = np.array(sink.data()), round(RATE / squelch.rate_hz)
    starts, ends = ([offset for offset, _ in tagged(sink, key)] for key in ("squelch_sob", "squelch_eob"))
    assert squelch.error is None and len(starts) == len(SPANS)
    assert [*starts, len(iq)] == [0, *(end + 1 for end in ends)]
    assert tagged(sink, "burst") == sorted([(at, True) for at in starts] + [(at, False) for at in ends])
    assert tagged(sink, "rx_rate") == [(at, RATE / 6) for at in starts]
    assert tagged(sink, "rx_freq") == [(at, TUNED_HZ + OFFSET_HZ) for at in starts]
    facts = zip(SPANS, starts, ends, tagged(sink, "sample_start"), tagged(sink, "rx_time"), strict=True)
    for (on, off), start, end, (_, first), (_, time) in facts:
        assert on - 0.03 * RATE < first < on and off <= first + (end + 1 - start) * step < off + 0.03 * RATE
        assert time[0] - 1_700_000_000 + time[1] == pytest.approx(first / RATE, abs=1e-6)
        assert match_db(iq[start : end - 100], own, first, step, OFFSET_HZ) < -18


def test_gnu_radios_burst_blocks_take_the_squelchs_tags(channel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = pmt.intern("squelch_sob"), pmt.intern("squelch_eob")
    to_pdus = pdu.tags_to_pdu_c(*keys, 1 << 20, RATE / 6, [], False, 0, 0)
    stream, pdus = blocks.vector_sink_c(), burst_sink()
    files = blocks.tagged_file_sink(gr.sizeof_gr_complex, RATE / 6)
    top, *_ = run_squelch(channel[1], [stream, to_pdus, files])
    top.msg_connect(to_pdus, "pdus", pdus, "in")
    top.run()
    iq = np.array(stream.data(), np.complex64)
    marks = zip(tagged(stream, "squelch_sob"), tagged(stream, "squelch_eob"), strict=True)
    wanted = [iq[start:end].tobytes() for (start, _), (end, _) in marks]
    assert len(wanted) == len(SPANS)
    assert [each["iq"].tobytes() for each in pdus.bursts] == wanted
    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == wanted


def test_signals_that_overlap_in_the_channel_are_one_burst():
    count = 1 << 19
    iq = packets(count, [(100_000, 300_000)], 185e3, 8e3, 25) + packets(
        count, [(250_000, 400_000)], 215e3, 8e3, 25
    )
    sink = blocks.vector_sink_c()
    top, *_ = run_squelch(iq + noise(count), [sink], out_rate=64e3)
    top.run()
    assert len(tagged(sink, "squelch_sob")) == 1
    assert 300_000 < 16 * len(sink.data()) < 300_000 + 0.06 * RATE


def test_a_head_after_the_squelch_ends_an_endless_flowgraph(channel):
    top, source = gr.top_block(), blocks.vector_source_c(channel[1].tolist(), True)
    sensor, squelch = specsense.sensor(RATE), specsense.channel_squelch(RATE, OFFSET_HZ, 50e3)
    head, sink = blocks.head(gr.sizeof_gr_complex, 100_000), blocks.vector_sink_c()
    top.connect(source, sensor)
    top.connect(source, squelch, head, sink)
    top.msg_connect(sensor, "occupancy", squelch, "occupancy")
    top.run()
    assert len(sink.data()) == 100_000 and squelch.error is None and sensor.error is None


def test_the_squelch_says_so_if_it_is_given_the_wrong_messages(channel):
    top, source, sensor = gr.top_block(), source_of(channel[1]), specsense.sensor(RATE)
    squelch = specsense.channel_squelch(RATE, OFFSET_HZ, 50e3)
    top.connect(source, sensor)
    top.connect(source, squelch, blocks.null_sink(gr.sizeof_gr_complex))
    top.msg_connect(sensor, "signals", squelch, "occupancy")
    top.run()
    assert "not an occupancy record" in str(squelch.error)


@pytest.mark.parametrize("channel_hz", [OFFSET_HZ, 145.5e6])
@pytest.mark.parametrize("signals", [True, False])
def test_the_squelch_says_why_it_could_never_open(channel_hz, signals, capfd):
    top, source, sensor = gr.top_block(), source_of(noise(1 << 16)), specsense.sensor(RATE, signals=signals)
    squelch = specsense.channel_squelch(RATE, channel_hz, 12.5e3)
    top.connect(source, sensor)
    top.connect(source, squelch, blocks.null_sink(gr.sizeof_gr_complex))
    top.msg_connect(sensor, "occupancy", squelch, "occupancy")
    top.run()
    assert ("signals=False" in str(squelch.error)) != signals
    assert "".join(capfd.readouterr()).count("outside the sensor's span") == (signals and channel_hz > RATE)


@pytest.mark.parametrize(
    ("arguments", "words"), [((0, 0), "width is 0"), ((np.nan, 1e3), "frequency is nan")]
)
def test_a_bad_channel_is_named(arguments, words):
    with pytest.raises(ValueError, match=words):
        specsense.channel_squelch(RATE, *arguments)
