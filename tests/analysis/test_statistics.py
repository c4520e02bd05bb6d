from itertools import groupby

import numpy as np
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.analysis.duty import RunningDuty
from gnuradio.specsense.analysis.meter import Meter, Periods
from gnuradio.specsense.analysis.summaries import summary_of, tally_of
from gnuradio.specsense.analysis.surveys import Survey
from gnuradio.specsense.analysis.timeline import MAX_BINS
from hypothesis import given, settings
from hypothesis import strategies as st
from survey_support import MIDNIGHT, command, grid, read_csv, records, typed, with_airtime

from support import FRAME, RATE, band_signal, flat_signal, noise, source_of


def surveyed(entries, flush_every=0):
    survey = Survey()
    meter = Meter(survey.add)
    for index, record in enumerate(typed(entries)):
        meter(record)
        if flush_every and index % flush_every == 0:
            meter.flush()
    meter.flush()
    return survey


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text("#.?", max_size=40), st.integers(1, 9))
def test_figures_agree_with_counting(marks, flush_every):
    marks += "?#."
    figures = surveyed(records(grid(marks), start_s=MIDNIGHT), flush_every).tally.figures()
    on, off = ([len(list(run)) for mark, run in groupby(marks) if mark == wanted] for wanted in "#.")
    expected = {
        "duty_cycle": sum(on) / (sum(on) + sum(off)),
        "watched_s": 0.01 * (sum(on) + sum(off)),
        "frame_s": 0.01,
        "on_count": len(on),
        "mean_on_s": 0.01 * np.mean(on),
        "longest_on_s": 0.01 * max(on),
        "mean_off_s": 0.01 * np.mean(off),
        "longest_off_s": 0.01 * max(off),
        "power_db": 10 * np.log10((1e-6 * sum(on) + 1e-8 * sum(off)) / (sum(on) + sum(off))),
        "snr_db": 20,
    }
    assert {key: figures[key][0] for key in expected} == pytest.approx(expected)


def test_what_was_not_observed_is_not_free():
    tally = surveyed(records(grid("##??", "????", "#..."))).tally
    np.testing.assert_array_equal(tally.figures()["duty_cycle"], [1, np.nan, 0.25])
    assert tally.mean_duty_cycle == 0.625


@pytest.mark.parametrize(
    ("marks", "duty"),
    [
        ("#?" * 10, np.nan),  # At the span's edge: unknown whenever it is not busy
        ("#" + "?" * 19, np.nan),
        ("#####???????.", np.nan),  # Beside a strong signal that pauses once
        ("#" * 19 + "?", 1),  # Whatever that frame held, this is nearly right
        ("#...????????", 0.25),  # Unknown whether or not it is on
        ("##..#...#.?", 0.4),
    ],
)
def test_a_channel_that_is_hardly_ever_seen_free_has_no_duty_cycle(marks, duty, tmp_path):
    entries = list(with_airtime(records(grid(marks, "." * len(marks)), 600, MIDNIGHT), 1, "out_of_span"))
    survey, running = surveyed(entries), RunningDuty()
    for record in typed(entries):
        running.add(record)
    from_summary = tally_of(summary_of(survey.tally))
    for found in (survey.tally, running, from_summary):
        np.testing.assert_allclose(found.duty_cycle, [duty, 0])
    assert np.isnan(survey.busy_hour().duty_cycle[0]) == np.isnan(duty)


def test_frames_that_were_lost_leave_a_steady_carrier_its_duty_cycle():
    entries = list(with_airtime(records(grid("#?" * 10)), 1, "dropped"))
    for record in entries[1::2]:
        record["unknown_reason"] = "dropped"
    assert surveyed(entries).tally.duty_cycle == [1]


def test_a_visit_counts_for_its_revisit_time_but_is_watched_for_less():
    entries = list(records(grid("#."), 1, dwell_s=np.array([0.02]), sweep=0, span_hz=1e6))
    entries[0]["revisit_s"], entries[1]["revisit_s"] = 1, 3
    figures = surveyed(entries).tally.figures()
    keys = ("duty_cycle", "watched_s", "frame_s", "revisit_s")
    assert [figures[key][0] for key in keys] == pytest.approx([0.25, 0.04, 0.02, 2])


def test_periods_keep_step_with_utc():
    tallies = []
    periods = Periods(60, tallies.append)
    for record in typed(records(grid("##.#.......#"), 10, MIDNIGHT + 30)):
        periods(record)
    periods.close()
    assert [each.start_s - MIDNIGHT for each in tallies] == [30, 60, 120]
    assert [each.mean_duty_cycle for each in tallies] == pytest.approx([2 / 3, 1 / 6, 1 / 3])


def test_the_busy_hour_is_found_to_the_minute():
    minutes = np.arange(4320) / 3
    states = np.zeros((len(minutes), 3))
    states[(minutes >= 617) & (minutes < 677), 0] = 1
    states[(minutes >= 100) & (minutes < 130), 1] = 1
    states[minutes > 1000, 1] = 2
    states[4000, 1] = 1  # One look is not an hour at 100%
    survey = surveyed(records(states, 20, MIDNIGHT))
    hour = survey.busy_hour()
    np.testing.assert_allclose(hour.duty_cycle, [1, 0.5, 0, 1 / 3])
    np.testing.assert_array_equal((hour.start_s - MIDNIGHT) / 60, [617, 70, np.nan, 617])
    assert 86400 / survey.timeline.width_s <= MAX_BINS
    assert np.isnan(surveyed(records(states[:170], 20, MIDNIGHT)).busy_hour().duty_cycle).all()


def test_the_block_sends_periods_and_saves_totals(tmp_path):
    count = 40 * FRAME
    iq = noise(count) + band_signal(count, 3, 20) * (np.arange(count) // FRAME % 10 >= 7)
    sensor = specsense.sensor(RATE, integration=FRAME / RATE, pfa=1e-6)
    statistics, sink = specsense.statistics(10 * FRAME / RATE, tmp_path / "a.csv"), blocks.message_debug()
    top = gr.top_block()
    top.connect(source_of(iq), sensor)
    top.msg_connect(sensor, "occupancy", statistics, "in")
    top.msg_connect(statistics, "statistics", sink, "store")
    top.run()
    assert statistics.error is None
    periods = [specsense.record_from_pdu(sink.get_message(index)) for index in range(3)]
    for summary in (*periods, statistics.totals()):
        figures = [summary["duty_cycle"][3], summary["mean_on_s"][3], summary["frame_s"]]
        assert figures == pytest.approx([0.3, 0.024, 0.008])
    assert [row["scope"] for row in read_csv(tmp_path / "a.csv")[::16]] == ["period"] * 4 + ["total"]


@pytest.mark.parametrize("name", ["absent/a.csv", "a.csv/b.csv", "a.csv", "."])
def test_the_block_refuses_at_once_a_file_that_it_could_not_save(tmp_path, name):
    (tmp_path / "a.csv").write_text("earlier results")
    with pytest.raises(ValueError, match=r"folder|exists"):
        specsense.statistics(path=tmp_path / name)


def scanned_duty(folder, iq, *options):
    (0.01 * iq).astype(np.complex64).tofile(folder / "a.cf32")
    assert command("scan", folder / "a.cf32", *options, "--stats", folder / "a.csv") == 0
    return [float(row["duty_cycle"]) for row in read_csv(folder / "a.csv")]


def test_known_duty_cycles_are_reported_to_two_points(tmp_path):
    count, duty = 1 << 20, np.zeros(16)
    duty[[2, 5, 10, 13]] = 0.1, 0.25, 0.5, 0.8
    phase = np.arange(count) / count
    iq = noise(count) + sum(
        band_signal(count, b, 15) * ((phase > 0.15) & (phase < 0.15 + duty[b])) for b in np.flatnonzero(duty)
    )
    np.testing.assert_allclose(
        scanned_duty(tmp_path, iq, "--rate", RATE, "--integration", "4ms"), duty, atol=0.02
    )


def test_one_slot_in_eight_is_reported_to_two_points(tmp_path):
    slot = 5770  # 577 µs at 10 MS/s
    count = 20 * 8 * slot
    bursts = flat_signal(1 << 20, 0.146, 0.166, 20)[:count] * (np.arange(count) // slot % 8 == 5)
    duty = scanned_duty(tmp_path, noise(count) + bursts, "--rate", "10M", "--integration", "50us")
    np.testing.assert_allclose(duty, 0.125 * (np.arange(16) == 10), atol=0.02)
