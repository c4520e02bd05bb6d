"""What the model card promises, each through a real flowgraph."""

import numpy as np
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import BUSY, FREE

from support import FRAME, RATE, band_signal, column, dongle, duty, flat_signal, noise, sense, shaped, tone


def after(frame, signal):
    return signal * (np.arange(len(signal)) >= frame * FRAME)


@pytest.mark.parametrize(
    ("bands", "ffts", "pfa", "least_share"),
    [(1, 15, 0.1, 0.2), (16, 4, 0.1, 0.2), (16, 15, 0.01, 0.2), (64, 64, 0.01, 0.1), (1024, 4, 0.001, 0.05)],
)
def test_the_rate_that_is_set_is_the_rate_on_white_noise(bands, ffts, pfa, least_share):
    """In narrow bands, receivers with spurs and clicks set the threshold, so white noise passes it less."""
    fft_size = max(1024, 16 * bands)
    samples = fft_size * (ffts + 1) // 2
    frames = max(20, round(60 / pfa / bands))
    runs = [
        sense(noise(frames * samples, seed), bands=bands, integration=samples / RATE, pfa=pfa)
        for seed in range(3)
    ]
    assert least_share * pfa <= np.mean([duty(records) for records in runs]) <= 1.5 * pfa


def test_ripple_and_weak_spurs_stay_free_with_long_integration():
    count = 10_001 * 512
    spurs = sum(
        tone(count, f, (1.5 / 1024 * 0.6) ** 0.5) for f in (-0.31, -0.1003, 0.17, 0.2907)
    )  # 2 dB high
    iq = np.concatenate([dongle(noise(count, seed) + spurs, seed + 9) for seed in range(2)])
    assert not duty(sense(iq, integration=count / RATE)).any()


def test_signals_that_stay_on_stay_busy():
    """The memory's time constants are in frames, and this is 300 times the longest of them."""
    count, frames = 67 * 2560, 20_000
    before = noise(count) + band_signal(count, 3, 3)
    later = before + band_signal(count, 9, 0) + flat_signal(count, 0.2, 0.42, 6)
    source = blocks.stream_mux(gr.sizeof_gr_complex, [count, 1 << 30])
    top, sensor, records = gr.top_block(), specsense.sensor(RATE, integration=2560 / RATE), []
    sink = specsense.record_sink(records.append)
    for port, iq in enumerate([before, later]):
        top.connect(blocks.vector_source_c(iq.tolist(), True), (source, port))
    top.connect(source, blocks.head(gr.sizeof_gr_complex, frames * 2560), sensor)
    top.msg_connect(sensor, "occupancy", sink, "in")
    top.run()
    assert (duty(records[-2000:])[[3, 9, 11, 12, 13, 14]] > 0.97).all()
    assert (duty(records[-2000:])[[0, 1, 5, 6, 7]] < 0.05).all()


FULL_SPAN_SHAPES = {
    "guard bands": lambda f: 30 * (np.abs(f) < 0.47),
    "2 dB of tilt": lambda f: 10 ** (1.2 + 0.2 * f),
    "echo": lambda f: 10 * (1 + 0.5 * np.cos(2 * np.pi * 2.7 * f)),
}


@pytest.mark.parametrize("shape", FULL_SPAN_SHAPES)
def test_a_signal_that_fills_the_span_stays_busy_if_it_changes_the_shape(shape):
    iq = noise(400 * FRAME) + after(20, shaped(noise(400 * FRAME, 1), FULL_SPAN_SHAPES[shape]))
    assert (duty(sense(iq)[20:]) > 0.98).all()


@pytest.mark.parametrize("step_db", [-20, 2, 6, 30])
def test_a_gain_step_is_followed(step_db):
    iq = dongle(
        noise(80 * FRAME) + band_signal(80 * FRAME, 3, 10) + after(10, band_signal(80 * FRAME, 11, 10))
    )
    iq[30 * FRAME + 1000 :] *= 10 ** (step_db / 20)
    found = duty(sense(iq)[31:])
    assert found[[3, 11]].min() == 1 and np.delete(found, [3, 11]).mean() < 0.01


@pytest.mark.parametrize("rise_db", [3, 6, 15, 30])
def test_the_same_rise_is_busy_if_the_gain_is_fixed(rise_db):
    iq = noise(300 * FRAME)
    iq[20 * FRAME :] *= 10 ** (rise_db / 20)
    records = sense(iq, fixed_gain=True)
    assert duty(records[:20]).mean() < 0.01 and (duty(records[20:]) > 0.98).all()


def test_the_first_frame_gives_an_answer():
    iq = dongle(noise(FRAME) + band_signal(FRAME, 2, 3) + flat_signal(FRAME, 0.135, 0.365, 10))
    (record,) = sense(iq)
    assert np.flatnonzero(record["state"]).tolist() == [2, 10, 11, 12, 13]


def test_memory_improves_the_answer():
    runs = [
        column(sense(noise(40 * FRAME, s) + band_signal(40 * FRAME, 5, -7, seed=40 + s)))[:, 5] == BUSY
        for s in range(12)
    ]
    assert np.mean(runs, axis=0)[:2].mean() < np.mean(runs, axis=0)[24:].mean() > 0.9


@pytest.mark.parametrize("first_frame", [0, 10])
def test_a_strong_signal_claims_only_its_own_band(first_frame):
    count = 40 * FRAME
    strong = band_signal(count, 4, 45)
    distorted = strong * (
        1 - 0.02 * np.abs(strong) ** 2 / np.mean(np.abs(strong) ** 2)
    )  # Regrowth, 30 dB down
    iq = noise(count) + after(first_frame, distorted)
    records = sense(dongle(iq + 10**-1.5 * iq.conj()))[first_frame:]
    assert not (column(records, "snr_db")[:, [3, 5]] <= 0).any()  # The leakage is plain to see
    assert np.mean(column(records)[:, 11] == FREE) > 0.9, "the image is measured"
    assert duty(records)[4] == 1 and np.delete(duty(records), 4).max() < 0.1


def test_a_station_on_dc_is_busy_and_the_spike_is_not():
    count = 20 * FRAME
    assert duty(sense(dongle(noise(count)) + 30, bands=15))[7] < 0.1
    assert duty(sense(dongle(noise(count) + flat_signal(count, -0.015, 0.015, 10)), bands=15))[7] == 1


@pytest.mark.parametrize("snr_db", [6, 0])
def test_a_weak_signal_beside_a_strong_one_is_busy(snr_db):
    count = 20 * FRAME
    found = duty(sense(dongle(noise(count) + band_signal(count, 4, 40) + band_signal(count, 5, snr_db))))
    assert found[5] > 0.9 and found[3] < 0.1


@pytest.mark.parametrize(
    ("strong", "weak"),
    [(b, b + side) for b in range(16) for side in (-1, 1) if 0 <= b + side < 16],
)
def test_a_strong_neighbour_hides_no_band_of_the_span(strong, weak):
    count = 20 * FRAME
    air = noise(count) + band_signal(count, strong, 40) + band_signal(count, weak, 15)
    assert duty(sense(dongle(air))[5:])[weak] == 1


def test_a_lasting_line_is_a_carrier():
    assert duty(sense(dongle(noise(20 * FRAME) + tone(20 * FRAME, 0.22, (1.5 / 1024 * 8) ** 0.5))))[11] == 1


@pytest.mark.parametrize("snr_db", [0, 5, 10, 20, 30, 40])
@pytest.mark.parametrize(("low", "high", "band"), [(-0.3, -0.26, 3), (0.07, 0.37, 11)])
@pytest.mark.parametrize("first_frame", [0, 6])
def test_snr_is_within_1_db(snr_db, low, high, band, first_frame):
    count = 24 * FRAME
    signal = flat_signal(count, low, high, snr_db - 10 * np.log10(min(1, 16 * (high - low))))
    records = sense(dongle(noise(count) + after(first_frame, signal)))
    measured_db = np.nan_to_num(column(records, "snr_db")[first_frame:, band], nan=-100)
    assert np.median(measured_db) == pytest.approx(snr_db, abs=1)


def test_snr_holds_at_the_spans_edge():
    records = sense(noise(12 * FRAME) + flat_signal(12 * FRAME, 0.375, 0.5, 20))
    assert np.median(column(records, "snr_db")[:, 14:], axis=0) == pytest.approx([20, 20], abs=1)


@pytest.mark.parametrize("fixed_gain", [False, True])
@pytest.mark.parametrize("zeros", [slice(FRAME - 100), slice(20 * FRAME + 100, 23 * FRAME - 700)])
def test_padding_is_unknown_and_is_not_taken_for_the_floor(zeros, fixed_gain):
    iq = noise(60 * FRAME)
    iq[zeros] = 0
    records = sense(iq, fixed_gain=fixed_gain)
    assert [each["unknown_reason"] for each in records[(zeros.start or 0) // FRAME :][:1]] == ["dead_input"]
    assert duty(records).mean() < 0.01


def test_a_dip_does_not_lower_a_fixed_floor_but_a_lasting_fall_does():
    levels = np.repeat([1, 0.4, 1, 0.4, 1, 0.4, 1], [20, 2, 20, 40, 20, 70, 20])
    iq = noise(192 * FRAME) * np.repeat(levels, FRAME)
    busy = column(sense(iq, samp_rate=RATE / 10, fixed_gain=True)) == BUSY  # Frames of 80 ms
    assert busy[:172].mean() < 0.01 and busy[172:].all()


@pytest.mark.parametrize(("snr_db", "pfa"), [(15, 1e-5), (30, 1e-8), (45, 1e-8)])
def test_strong_signals_are_busy_at_the_rarest_rates(snr_db, pfa):
    spans = [(-0.42, -0.38), (-0.285, -0.275), (0.07, 0.37)]
    iq = noise(12 * FRAME) + sum(flat_signal(12 * FRAME, *span, snr_db) for span in spans)
    assert (duty(sense(dongle(iq), pfa=pfa))[[1, 3, 9, 10, 11, 12, 13]] == 1).all()
