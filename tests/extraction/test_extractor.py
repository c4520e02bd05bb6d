"""The burst extractor, told of signals by a stand-in for the sensor."""

import numpy as np
import pytest
from extraction_support import TUNED_HZ, baseband, error_db, extract, run_extractor, signal, teller
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.sensing.extraction.cutter import Cutter
from gnuradio.specsense.sensing.extraction.filters import passband_for
from gnuradio.specsense.sensing.extraction.history import SampleHistory

from support import RATE, flat_signal, keyed, noise, rx_time, source_of, tag, tone

SECOND = int(RATE)
OFFSET_HZ, WIDTH_HZ = 200_123, 20e3
MARGIN = 2048  # The default 2 ms


def wanted(count, offset_hz=OFFSET_HZ, width_hz=WIDTH_HZ):
    return flat_signal(count, (offset_hz - width_hz / 2) / RATE, (offset_hz + width_hz / 2) / RATE, 0)


def error_of(burst, iq, offset_hz=OFFSET_HZ):
    truth = baseband(iq, burst["sample_start"], len(burst["iq"]), burst["decimation"], offset_hz / RATE)
    return error_db(burst["iq"], truth)


def end_of(burst):
    return burst["sample_start"] + len(burst["iq"]) * burst["decimation"]


@pytest.mark.parametrize("width_hz", [300, 20e3, 150e3, 400e3, 900e3])
def test_a_burst_is_the_signal_at_0_hz_with_no_delay_and_its_own_level(width_hz):
    offset_hz = 40_123
    iq = wanted(1 << 18, offset_hz, width_hz)
    [burst] = extract(iq, [signal(7, 100_000, 150_000, offset_hz, width_hz, time=(1_700_000_000, 0.001))])
    assert error_of(burst, iq, offset_hz) < -50
    assert (burst["center_hz"], burst["bandwidth_hz"]) == (TUNED_HZ + offset_hz, width_hz)
    assert burst["rate_hz"] == RATE / max(1, RATE // (3 * width_hz))
    assert burst["sample_start"] == 100_000 - MARGIN
    assert 0 <= end_of(burst) - (150_000 + MARGIN) < burst["decimation"]
    assert burst["time"] == (1_699_999_999, pytest.approx(0.999))
    assert (burst["id"], burst["piece"], burst["last"], burst["lacks_start"]) == (7, 0, True, False)


@pytest.mark.parametrize("out_rate", [None, 256e3])
def test_all_that_is_over_a_bandwidth_from_the_centre_is_57_db_down(out_rate):
    low, high = (OFFSET_HZ - WIDTH_HZ) / RATE, (OFFSET_HZ + WIDTH_HZ) / RATE
    for frequency in (low, high, high + 0.02, low - 0.04, high + 0.23, -0.3):
        news = [signal(1, 20_000, 40_000, OFFSET_HZ, WIDTH_HZ)]
        [burst] = extract(tone(1 << 16, frequency), news, out_rate=out_rate)
        assert 20 * np.log10(np.abs(burst["iq"]).max()) < -57
        assert burst["rate_hz"] == (out_rate or RATE / 17)


def test_a_signal_longer_than_the_history_comes_in_pieces_with_no_seam():
    iq, start, end = tone(12 * SECOND, (OFFSET_HZ + 3000) / RATE), 50_000, 11 * SECOND
    news = [(SECOND, signal(1, start, SECOND, OFFSET_HZ, WIDTH_HZ, "begin"))]
    news += [(end + SECOND // 2, signal(1, start, end, OFFSET_HZ + 300, WIDTH_HZ))]
    pieces = extract(iq, news)
    assert [each["piece"] for each in pieces] == list(range(11))
    assert [each["last"] for each in pieces] == [False] * 10 + [True]
    assert [each["sample_start"] for each in pieces[1:]] == list(map(end_of, pieces[:-1]))
    assert end_of(pieces[-1]) == pytest.approx(end + MARGIN, abs=17)
    whole = np.concatenate([each["iq"] for each in pieces])
    assert np.abs(whole - baseband(iq, start - MARGIN, len(whole), 17, OFFSET_HZ / RATE)).max() < 3e-3


def test_a_signal_that_outgrows_its_filter_goes_on_with_a_wider_one():
    count = 6 * SECOND
    news = [(9000, signal(1, 5000, 9000, OFFSET_HZ, 2e3, "begin"))]
    news += [(5 * SECOND, signal(1, 5000, 5 * SECOND, OFFSET_HZ, 30e3, "update"))]
    news += [signal(1, 5000, count, OFFSET_HZ, 30e3)]
    narrow, wide = extract(tone(count, OFFSET_HZ / RATE), news, piece=10)
    assert (narrow["part"], narrow["last"], wide["part"], wide["last"]) == (0, True, 1, True)
    assert narrow["passband_hz"] == 16e3 and wide["passband_hz"] > 30e3
    assert end_of(narrow) == wide["sample_start"] < 5 * SECOND - SECOND // 2


@pytest.mark.parametrize(("length_s", "passband_hz"), [(0.1, 1250), (0.3, 16e3)])
def test_a_narrow_signal_that_is_as_long_as_a_syllable_has_room_for_speech(length_s, passband_hz):
    [burst] = extract(noise(1 << 19), [signal(1, 5000, 5000 + round(length_s * RATE), OFFSET_HZ, 1e3)])
    assert burst["passband_hz"] == passband_hz


def test_a_signal_that_drifts_out_of_its_filter_keeps_its_rate():
    count = 6 * SECOND
    news = [(9000, signal(1, 5000, 9000, OFFSET_HZ, WIDTH_HZ, "begin"))]
    news += [(5 * SECOND, signal(1, 5000, 5 * SECOND, OFFSET_HZ + 8e3, 1.3 * WIDTH_HZ, "update"))]
    news += [signal(1, 5000, count, OFFSET_HZ + 8e3, 1.3 * WIDTH_HZ)]
    iq = tone(count, (OFFSET_HZ + 20e3) / RATE)
    first, second = extract(iq, news, piece=10)
    assert second["rate_hz"] == first["rate_hz"] and second["passband_hz"] == 1.3 * first["passband_hz"]
    assert error_of(second | {"iq": second["iq"][:-100]}, iq, OFFSET_HZ + 8e3) < -50


@pytest.mark.parametrize(
    ("options", "is_told", "words"),
    [
        ({}, True, None),
        ({}, False, "signals=False"),
        ({"out_rate": 100e3}, True, "the output rate is 102400 Hz"),
        ({"out_rate": 16e3}, True, "20 kHz wide, and a rate of 16 kHz keeps only 12.8 kHz"),
        ({"freq_range": (868e6, 869e6)}, True, "outside the sensor's span, 99.488 MHz to 100.512 MHz"),
    ],
)
def test_it_warns_once_of_what_leaves_it_useless(options, is_told, words, capfd):
    news = [signal(id, 5000, 9000, OFFSET_HZ, WIDTH_HZ) for id in range(2 * is_told)]
    extract(noise(1 << 16), news, **options)
    printed = "".join(capfd.readouterr())
    assert printed.count(words) == 1 if words else not printed


def test_signals_at_the_ends_of_the_stream_have_what_margin_there_is():
    news = [signal(1, 0, 9000, OFFSET_HZ, WIDTH_HZ), signal(2, 60_000, 1 << 16, OFFSET_HZ, WIDTH_HZ)]
    first, last = extract(wanted(1 << 16), news)
    assert first["sample_start"] == 0 and 0 <= end_of(last) - (1 << 16) < 17


def test_a_signal_that_was_part_of_another_gives_no_burst():
    news = [signal(1, 5000, 9000, 0, 5e3, "begin"), signal(1, 5000, 9500, 0, 5e3, "merged")]
    assert [each["id"] for each in extract(noise(1 << 16), [*news, signal(2, 4000, 20_000, 0, 9e3)])] == [2]


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        ({}, {1, 2, 3}),
        ({"freq_range": (TUNED_HZ + 50e3, np.inf)}, {2, 3}),
        ({"width_range": (0, 15e3)}, {1, 3}),
        ({"length_range": (0.05, 1)}, {2}),
        ({"length_range": (3, 10)}, {3}),
        ({"length_range": (3, np.inf)}, {3}),
        ({"length_range": (0, 3)}, {1, 2}),
        ({"length_range": (5, np.inf)}, set()),
    ],
)
def test_signals_are_chosen_by_frequency_width_and_length(options, chosen):
    news = [signal(1, 5000, 9000, 0, 5e3), signal(2, 5000, 200_000, 100e3, 20e3)]
    news += [signal(3, 5000, 9000, 300e3, 2e3, "begin"), signal(3, 5000, 4 * SECOND, 300e3, 2e3)]
    bursts = extract(np.zeros(4 * SECOND, np.complex64), news, **options)
    assert sorted(each["id"] for each in bursts if each["sample_start"] == 5000 - MARGIN) == sorted(chosen)
    assert {each["id"] for each in bursts} == chosen


def test_a_burst_whose_samples_are_gone_is_reported(capfd):
    count = 10 * SECOND
    iq = tone(count, OFFSET_HZ / RATE)
    news = [signal(1, 5000, 9000, OFFSET_HZ, 2e3), signal(2, 5000, count - 9000, OFFSET_HZ, 2e3)]
    extractor = specsense.burst_extractor(RATE, history=0.1, piece=10)
    [rest] = run_extractor(source_of(iq), teller([(count, each) for each in news]), extractor)
    assert extractor.lost_bursts() == 2
    assert "are not in the history" in "".join(capfd.readouterr())
    assert rest["id"] == 2 and rest["lacks_start"] and error_of(rest, iq) < -35


def test_a_live_stream_that_outruns_the_cutter_is_never_held_up_and_the_loss_is_marked():
    history, bursts, losses = SampleHistory("cf32", RATE, 1, 0, live=True), [], []
    cutter = Cutter(
        history,
        lambda burst, _, is_last: is_last and bursts.append(burst),
        losses.append,
        passband_for,
        lambda _: 0,
    )
    cutter.hear(signal(1, 0, 9000, 0, 2e3, "begin"))
    for second in range(1, 13):
        assert history.wait_for_room()
        history.append(np.zeros(8 * SECOND, np.uint8), [])
        if not 2 < second < 10:
            cutter.advance(history.end - SECOND)
    assert history.end - history.start <= 6 * SECOND
    cutter.hear(signal(1, 0, 12 * SECOND - 9000, 0, 2e3))
    cutter.advance(history.end)
    assert [(each.sample_start, each.lacks_start) for each in bursts] == [(0, False), (10 * SECOND, True)]
    assert len(losses) == 1


def test_samples_that_only_the_sensor_got_before_a_restart_are_reported_and_not_made_up():
    history, pieces, losses = SampleHistory("cf32", RATE, 1, 0, live=False), [], []
    cutter = Cutter(history, lambda *piece: pieces.append(piece), losses.append, passband_for, lambda _: 0)
    history.append(np.ones(10_000, np.complex64).view(np.uint8), [])
    history.resume_at(30_000)
    history.append(np.full(10_000, 2, np.complex64).view(np.uint8), [])
    cutter.hear(signal(1, 5000, 35_000, 0, 900e3))
    cutter.advance(history.end)
    got = [
        (burst.sample_start, burst.lacks_start, iq.tolist()) for burst, iq, is_last in pieces if not is_last
    ]
    assert got == [(5000, False, [1] * 5000), (30_000, True, [2] * 5000)] and len(losses) == 1


def test_after_a_restart_with_no_sensor_on_its_stream_it_refuses_to_guess():
    top, extractor = gr.top_block(), specsense.burst_extractor(RATE)
    source, sensor = blocks.null_source(gr.sizeof_gr_complex), teller([])
    top.connect(source, sensor)
    top.connect(source, extractor)
    top.msg_connect(sensor, "signals", extractor, "signals")
    top.start()
    top.stop()
    top.wait()
    assert extractor.error is None
    top.run()
    assert "cannot be matched with the sensor's" in str(extractor.error)


def test_margins_stop_at_a_retune_and_each_side_has_its_own_tuning():
    count, retune = 1 << 16, 30_000
    iq = tone(count, 0.1) * keyed(count, [(0, retune)]) + 100 * tone(count, 0.1) * keyed(
        count, [(retune, count)]
    )
    tags = [tag(0, "rx_freq", TUNED_HZ), tag(retune, "rx_freq", 433e6), tag(retune, "rx_rate", 2 * RATE)]
    news = [signal(1, 9000, retune, 0.1 * RATE, 20e3)]
    news += [signal(2, retune, 50_000, 0.2 * RATE, 20e3, tuned_hz=433e6, rate_hz=2 * RATE)]
    before, after = extract(iq, news, tags)
    assert 0 <= end_of(before) - retune < 17 and np.abs(before["iq"]).max() < 1.2
    assert (after["sample_start"], after["center_hz"]) == (retune, 433e6 + 0.2 * RATE)
    assert after["rate_hz"] == 2 * RATE / 34
    steady = after["iq"][30:]
    assert np.abs(steady - steady[0]).max() < 0.5 and abs(steady[0]) == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize(("late_s", "parts"), [(0, 1), (0.5, 2)])
def test_no_burst_spans_a_gap(late_s, parts):
    seconds, gap = 1_700_000_000, 30_000
    tags = [tag(0, "rx_time", rx_time(seconds)), tag(gap, "rx_time", rx_time(seconds, gap / RATE + late_s))]
    news = [signal(1, 9000, 50_000, OFFSET_HZ, WIDTH_HZ, time=(seconds, 9000 / RATE))]
    bursts = extract(wanted(1 << 16), news, tags)
    assert [each["sample_start"] for each in bursts] == [9000 - MARGIN, gap][:parts]
    starts_s = [(9000 - MARGIN) / RATE, gap / RATE + late_s][:parts]
    assert [each["elapsed_s"] for each in bursts] == pytest.approx(starts_s, abs=1e-6)
    assert [each["time"][0] - seconds + each["time"][1] for each in bursts] == pytest.approx(
        starts_s, abs=1e-6
    )


def test_after_a_gap_of_unknown_length_a_part_has_no_time_of_day():
    tags = [tag(at, "rx_freq", TUNED_HZ) for at in (0, 30_000)]
    news = [signal(1, 9000, 50_000, OFFSET_HZ, WIDTH_HZ, time=(1_700_000_000, 0.0))]
    assert [each["time"] is None for each in extract(wanted(1 << 16), news, tags)] == [False, True]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"samp_rate": 0}, "sample rate is 0"),
        ({"out_rate": 0}, "output rate is 0"),
        ({"margin": -1}, "margin is -1"),
        ({"history": 0}, "history is 0"),
        ({"piece": 0}, "piece is 0"),
        ({"freq_range": (2, 1)}, "frequencies is 2 to 1"),
        ({"width_range": 5}, "widths is 5"),
        ({"length_range": (0, 3600)}, "length is 3600"),
    ],
)
def test_bad_parameters_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        specsense.burst_extractor(**{"samp_rate": RATE} | options)
