import gc
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pmt
import pytest
from gnuradio import analog, blocks, gr, specsense
from gnuradio.specsense import BUSY, FREE, UNKNOWN
from hypothesis import given, settings
from hypothesis import strategies as st

from support import FRAME, RATE, band_signal, column, noise, records_of, rx_time, sense, source_of, tag, tone


def burst(frames, band, first, end, snr_db=15):
    signal = band_signal(frames * FRAME, band, snr_db)
    signal[: first * FRAME] = signal[end * FRAME :] = 0
    return signal


SCENE = noise(20 * FRAME) + burst(20, 3, 5, 9) + band_signal(20 * FRAME, 12, 10)


@pytest.mark.parametrize("model", ["field", "energy"])
def test_finds_a_burst_and_a_steady_signal(model):
    expected = np.zeros((20, 16))
    expected[5:9, 3] = expected[:, 12] = BUSY
    assert np.array_equal(column(sense(SCENE, model=model, pfa=1e-5)), expected)


def test_a_message_is_a_pdu_that_survives_serialising():
    sensor, store = specsense.sensor(RATE, 5.8e9, 4, FRAME / RATE), blocks.message_debug()
    top = gr.top_block()
    top.connect(source_of(noise(2 * FRAME), [tag(0, "rx_time", rx_time(1_700_000_000, 0.5))]), sensor)
    top.msg_connect(sensor, "occupancy", store, "store")
    top.run()
    assert pmt.is_pdu(store.get_message(1))
    record, probabilities = pmt.to_python(pmt.deserialize_str(pmt.serialize_str(store.get_message(1))))
    assert (record["sample_start"], record["sample_count"]) == (FRAME, FRAME)
    assert record["time"] == (1_700_000_000, pytest.approx(0.508))
    assert record["low_hz"].tolist() == [5.8e9 + k * 256e3 for k in (-2, -1, 0, 1)]
    assert (record["state"].dtype, probabilities.dtype, record["floor_source"]) == (
        np.uint8,
        np.float32,
        "estimated",
    )
    assert np.array_equal(probabilities, record["probability"])


@settings(max_examples=8)
@given(st.integers(300, 40_000))
def test_chunking_changes_nothing(chunk):
    source = source_of(SCENE)
    source.set_max_noutput_items(chunk)
    found, whole = records_of(source, specsense.sensor(RATE, integration=FRAME / RATE)), sense(SCENE)
    assert np.array_equal(column(found), column(whole))
    np.testing.assert_allclose(column(found, "probability"), column(whole, "probability"), atol=1e-5)


@pytest.mark.parametrize("gain_db", [-160, -37, 90])
def test_gain_changes_nothing_but_power(gain_db):
    found, unit = sense(SCENE * np.float32(10 ** (gain_db / 20))), sense(SCENE)
    assert np.array_equal(column(found), column(unit))
    np.testing.assert_allclose(column(found, "probability"), column(unit, "probability"), atol=1e-3)
    np.testing.assert_allclose(column(found, "power_db"), column(unit, "power_db") + gain_db, atol=1e-3)


@settings(max_examples=12)
@given(st.integers(0, 300), st.integers(0, 639), st.sampled_from([64, 100, 128]))
def test_every_whole_frame_yields_its_message(frames, spare, fft_size):
    sensor = specsense.sensor(RATE, bands=4, integration=640 / RATE, fft_size=fft_size)
    length = sensor.frame_samples
    records = records_of(source_of(noise(frames * length + spare % length + (not frames))), sensor)
    assert column(records, "sample_start").tolist() == [length * k for k in range(frames)]


def test_a_full_scale_tone_reads_0_dbfs_in_its_band():
    (record,) = sense(tone(FRAME, 0.2) + 1e-3 * noise(FRAME), center_freq=100e6)
    (band,) = np.flatnonzero(record["state"])
    assert record["low_hz"][band] < 100e6 + 0.2 * RATE < record["high_hz"][band]
    assert record["power_db"][band] == pytest.approx(0, abs=0.01)
    assert record["power_db"][2] == pytest.approx(-60 - 10 * np.log10(16), abs=0.6)


def test_a_raster_lists_the_whole_channels_around_its_anchor():
    (record,) = sense(noise(FRAME), center_freq=100.03e6, channel_width=200e3, channel_anchor=88.1e6)
    assert record["low_hz"].tolist() == [99.6e6, 99.8e6, 100e6, 100.2e6]


def test_what_is_ignored_or_out_of_the_span_is_unknown():
    plan = [
        (-300e3, -200e3, "free"),
        (0, 100e3, "ignored"),
        (450e3, 600e3, "half seen"),
        (1e6, 2e6, "beyond"),
    ]
    (record,) = sense(noise(FRAME), plan=plan, ignore=[(50e3, 51e3)], pfa=1e-5)
    assert record["state"].tolist() == [FREE, UNKNOWN, UNKNOWN, UNKNOWN]
    assert np.isnan(record["probability"][1:]).all() and np.isnan(record["airtime"][1:]).all()
    assert record["reason"] == [None, "ignored", "out_of_span", "out_of_span"]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda iq: iq * np.where(np.arange(FRAME) == 4000, np.nan, 1), "not_finite"),
        (lambda iq: iq * 1e30, "not_finite"),
        (lambda iq: 0 * iq, "dead_input"),
        (lambda iq: 0 * iq + (-1 - 1j), "dead_input"),
        (np.real, "real_input"),
    ],
)
def test_a_spoilt_frame_is_unknown_and_leaves_no_trace(spoil, reason):
    iq = SCENE.copy()
    iq[2 * FRAME : 3 * FRAME] = spoil(iq[2 * FRAME : 3 * FRAME])
    records = sense(iq)
    assert (records[2]["state"] == UNKNOWN).all() and records[2]["unknown_reason"] == reason
    assert records[2]["reason"] == [reason] * 16
    lost = [tag(2 * FRAME, "rx_freq", 0.0)]  # So that here too no window reaches across
    without = sense(np.delete(SCENE, slice(2 * FRAME, 3 * FRAME)), lost)
    np.testing.assert_allclose(
        column(records[3:], "probability"), column(without[2:], "probability"), atol=1e-5
    )


@pytest.mark.parametrize("scale", [1, 0.01])
def test_clipping_is_reported(scale):
    values = noise(2 * FRAME).view(np.float32) * np.repeat(np.float32([0.2, 0.7]), 2 * FRAME)
    clean, clipped = column(sense(scale * np.clip(values, -1, 1).view(np.complex64)), "clipped_fraction")
    assert clean == 0
    assert clipped == pytest.approx(np.mean(np.abs(values[2 * FRAME :]) >= 1))


def test_hold_times_delay_both_edges():
    iq = noise(24 * FRAME) + burst(24, 3, 2, 4) + burst(24, 3, 8, 14)
    held = column(sense(iq, on_hold=0.024, off_hold=0.016, pfa=1e-5))
    assert np.flatnonzero(held[:, 3] == BUSY).tolist() == list(range(10, 16))
    assert np.flatnonzero(held[:, 3] == UNKNOWN).tolist() == [2, 3, 8, 9], "a clear signal is never free"


def test_hold_times_count_only_what_was_observed():
    iq = noise(30 * FRAME) + burst(30, 3, 2, 12)
    iq[3 * FRAME : 8 * FRAME] = iq[13 * FRAME : 20 * FRAME] = 0
    held = column(sense(iq, on_hold=0.024, off_hold=0.024, pfa=1e-5))
    assert np.flatnonzero(held[:, 3] == BUSY).tolist() == [9, 10, 11, 12, 20, 21]


@pytest.mark.parametrize("whole", [True, False])
def test_the_four_stages_sense_with_or_without_slices(whole):
    psd = specsense.psd(RATE, integration=FRAME / RATE, correct=whole)
    features, detector, decide = specsense.features(), specsense.detector(), specsense.decide(pfa=1e-5)
    records, top = [], gr.top_block()
    sink = specsense.record_sink(records.append)
    top.connect(source_of(SCENE + 3), psd, features, detector, decide)
    wires = [(psd, 1, features, 1), (features, 1, detector, 1), (psd, 0, decide, 1)]
    wires += [(features, 2, decide, 2), (features, 3, decide, 3)]
    if whole:
        wires += [(psd, 2, features, 2), (psd, 2, decide, 4)]
    for sender, output, receiver, port in wires:
        top.connect((sender, output), (receiver, port))
    top.msg_connect(decide, "occupancy", sink, "in")
    top.run()
    assert np.array_equal(column(records), column(sense(SCENE + 3, pfa=1e-5)))


class BlindSession:
    def run(self, _, inputs):
        return [np.full(inputs["features"][:, 0].shape, -50, np.float32)]


@settings(max_examples=10)
@given(st.integers(1, 14), st.floats(8, 60), st.integers(0, 5))
def test_no_model_can_make_a_clear_signal_free(band, snr_db, first):
    blind = replace(specsense.load_model(), session=BlindSession())
    records = sense(noise(8 * FRAME) + burst(8, band, first, 8, snr_db + 1), model=blind)
    assert {record["reason"][band] for record in records[first:]} == {"unexplained_power"}
    assert not (column(records, "snr_db") > 6.1).any()


def test_a_dropped_sensor_gives_its_buffers_back():
    def shared_mappings():
        gc.collect()
        return sum(line.split()[1].endswith("s") for line in Path("/proc/self/maps").read_text().splitlines())

    before = shared_mappings()
    for _ in range(3):
        sense(noise(FRAME))
    assert shared_mappings() <= before


def endless_noise():
    return analog.fastnoise_source_c(analog.GR_GAUSSIAN, 1, 1)


class BrokenSession:
    def run(self, *_):
        raise MemoryError("out of memory")


def test_a_failing_model_ends_an_endless_run():
    sensor = specsense.sensor(RATE, model=replace(specsense.load_model(), session=BrokenSession()))
    assert records_of(endless_noise(), sensor) == []
    assert "out of memory" in str(sensor.error)


def test_a_failing_sink_ends_an_endless_run():
    sensor, sink = specsense.sensor(RATE), specsense.record_sink(lambda record: 1 / 0)
    top = gr.top_block()
    top.connect(endless_noise(), sensor)
    top.msg_connect(sensor, "occupancy", sink, "in")
    top.run()
    assert isinstance(sink.error, ZeroDivisionError) and "has ended" in str(sensor.error)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"samp_rate": 0}, "sample rate"),
        ({"bands": 0}, "bands"),
        ({"bands": 10**9}, "bands"),
        ({"bands": 4, "channel_width": 1e3}, "just one"),
        ({"channel_width": 1e-3}, "too many"),
        ({"channel_width": 5e6}, "no whole channel"),
        ({"plan": [(0, 1)]}, "too narrow"),
        ({"bands": 512, "fft_size": 256}, "wider than"),
        ({"fft_size": 1 << 24}, "FFT size"),
        ({"integration": 1e-6}, "too short"),
        ({"integration": 1e7}, "shorten"),
        ({"pfa": 0}, "false-alarm"),
        ({"off_hold": -1}, "hold"),
        ({"model": "feild"}, "field"),
        ({"provider": "Abacus"}, "CPUExecutionProvider"),
    ],
)
def test_bad_settings_are_refused_by_name(options, cause):
    with pytest.raises(ValueError, match=cause):
        specsense.sensor(**{"samp_rate": RATE} | options)


def test_setters_from_another_thread_keep_frames_tiling():
    sensor, done = specsense.sensor(RATE, integration=FRAME / RATE, settling=0), threading.Event()

    def fiddle():
        rng = np.random.default_rng(0)
        while not done.wait(0.002):
            sensor.set_center_freq(rng.choice([5e9, 6e9]))
            sensor.set_samp_rate(rng.choice([RATE, 2 * RATE]))
            sensor.set_gain(rng.integers(3))
            sensor.set_pfa(10 ** rng.uniform(-5, -1))
            sensor.set_hold(*rng.uniform(0, 0.1, 2))

    thread = threading.Thread(target=fiddle)
    thread.start()
    records = records_of(endless_noise(), blocks.head(gr.sizeof_gr_complex, 2000 * FRAME), sensor)
    done.set()
    thread.join()
    ends = np.cumsum(column(records, "sample_count"))
    assert np.array_equal(column(records, "sample_start")[1:], ends[:-1]) and ends[-1] > 1997 * FRAME
    assert all(record["low_hz"][0] == record["center_hz"] - record["rate_hz"] / 2 for record in records)


@given(
    st.lists(st.tuples(st.integers(0, 11_999), st.sampled_from([1e9, 5e9, 6e9])), max_size=8),
    st.integers(40, 9000),
)
def test_no_frame_spans_a_retune(retunes, chunk):
    retunes = dict(sorted(retunes))
    source = source_of(noise(12_000), [tag(sample, "rx_freq", hz) for sample, hz in retunes.items()])
    cutter = blocks.copy(gr.sizeof_gr_complex)
    cutter.set_max_noutput_items(chunk)
    records = records_of(
        source, cutter, specsense.sensor(RATE, 1e9, 4, 640 / RATE, model="energy", settling=300 / RATE)
    )
    position = 0
    for record in records:
        assert record["sample_start"] == position
        assert record["center_hz"] == [1e9, *(hz for at, hz in retunes.items() if at <= position)][-1]
        inside = [hz for at, hz in retunes.items() if position < at < position + record["sample_count"]]
        assert not inside or (set(inside) == {record["center_hz"]} and (record["state"] == UNKNOWN).all())
        position += record["sample_count"]
    assert position > 12_000 - 640


def test_counts_of_bins_may_be_whole_floats():
    records = sense(noise(2 * FRAME), fft_size=RATE / 2e3, spectrum_bins=64.0)
    assert len(records[0]["spectrum_db"]) == 64
    with pytest.raises(ValueError, match="whole number"):
        specsense.sensor(RATE, fft_size=1000.5)
