"""The channel picker. tests/grc has the closed loop."""

import threading

import numpy as np
import pmt
import pytest
from gnuradio import analog, gr, soapy, specsense
from gnuradio.specsense.access.picker import channel_picker
from gnuradio.specsense.core.records import keys_of
from hypothesis import given, settings
from hypothesis import strategies as st
from live_support import FAST_SIM, chain
from msgspec.structs import replace
from survey_support import frame_of

FRAME_S = 0.01


def record(index, states, first_hz=100e6):
    edges_hz = first_hz + 1e5 * np.arange(len(states) + 1)
    edges = {"low_hz": edges_hz[:-1], "high_hz": edges_hz[1:]}
    codes = ["_#?".index(each) for each in states]
    return frame_of(codes, elapsed_s=index * FRAME_S, sample_count=1000, rate_hz=1e5, **edges)


def choices(frames, **options):
    """For each frame of `_` free, `#` busy and `?` unknown: the channel granted, `-`, or `.` if blanked."""
    choice = channel_picker(**{"min_idle": 0, "blank_own": False, "blank_tail": 0} | options).choice
    answers = ((choice.update(record(index, states)), choice.channel) for index, states in enumerate(frames))
    return "".join({None: ".", False: "-"}.get(transmit, str(channel)) for transmit, channel in answers)


def test_it_takes_the_lowest_duty_cycle_after_the_idle_time():
    assert choices(["###", "#_#", "###", "##_", "#_#", "###"] + ["___"] * 5, min_idle=0.03) == "---------11"


def test_it_keeps_a_free_channel_and_leaves_a_busy_one():
    assert choices(["_#", "__", "__", "#_", "__", "__"]) == "-00-11"


def test_unknown_is_never_free():
    assert choices(["__", "__", "??", "?#", "##", "?_", "?_"]) == "-0----1"


def test_it_ranks_by_airtime_but_a_busy_band_is_never_idle():
    choice = channel_picker(min_idle=0.02, blank_own=False).choice
    frames = [("##", [1, 0.01]), ("?#", [np.nan, 0.01]), ("_#", [0, 0.01]), ("?#", [np.nan, 0.01])]
    frames += [("__", [0, 0])] * 3
    answers = [
        choice.update(replace(record(index, states), airtime=np.array(airtime, np.float32)))
        for index, (states, airtime) in enumerate(frames)
    ]
    assert answers == [False] * 6 + [True]
    assert choice.channel == 1, "it was busy in more frames, but on the air for less"


def test_only_allowed_channels_are_used():
    assert choices(["___"] * 2 + ["__#"], allowed=[(100.2e6, 100.3e6)]) == "-2-"


def test_it_does_not_flee_from_its_own_signal_but_does_from_a_primary():
    frames = ["____", "____", "##__", "#___", "____", "#___", "#___", "#___", "#___"]
    assert choices(frames, blank_own=True) == "-0..0..-2"
    assert choices(frames[:4]) == "-0-2"


def test_missed_messages_and_retunes_restart_the_idle_time():
    choice = channel_picker(min_idle=0.02, blank_own=False).choice
    assert [choice.update(record(index, "_")) for index in (0, 1, 2, 9, 10)] == [
        False,
        False,
        True,
        False,
        True,
    ]
    assert choice.update(record(11, "_", first_hz=200e6)) is False


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("___#?", min_size=3, max_size=3), max_size=30), st.booleans())
def test_a_grant_is_only_ever_for_a_channel_just_seen_free(frames, blank_own):
    for states, answer in zip(frames, choices(frames, blank_own=blank_own), strict=True):
        assert answer in "-." or states[int(answer)] == "_"


def test_a_real_soapy_sink_follows_the_command():
    sink = soapy.sink(FAST_SIM, "fc32", 1, "", "", [""], [""])
    picker, tuned = channel_picker(min_idle=0), threading.Event()

    class watcher(gr.sync_block):
        def work(self, inputs, outputs):
            if sink.get_frequency(0) == 100.15e6:
                tuned.set()
            return len(inputs[0])

    source, watch = (
        analog.sig_source_c(1e6, analog.GR_CONST_WAVE, 0, 1),
        watcher("watcher", [np.complex64], []),
    )
    top = chain(source, sink)
    top.connect(source, watch)
    top.msg_connect(picker, "command", sink, "cmd")
    top.start()
    picker.to_basic_block()._post(pmt.intern("in"), specsense.pdu_from_record(keys_of(record(0, "#_"))))
    tuned.wait(30)
    top.stop()
    top.wait()
    assert tuned.is_set()


@pytest.mark.parametrize(
    "options", [{"blank_own": False}, {"blank_tail": 0}, {"blank_tail": 0.02}, {"blank_tail": 0.013}]
)
def test_each_answer_says_when_the_next_is_due(options):
    choice, answers = channel_picker(min_idle=0, **options).choice, []
    for frame in (record(index, "#" if 20 <= index < 28 else "_") for index in range(50)):
        if (transmit := choice.update(frame)) is not None:
            answers.append((frame.elapsed_end_s, choice.next_decision_s(frame, transmit)))
    given_s, due_s = np.transpose(answers)
    assert len(answers) > 10 and given_s[1:] == pytest.approx(due_s[:-1])


def test_allowed_ranges_are_checked_when_the_picker_is_made():
    assert specsense.channel_picker(allowed=(1e6, 2e6)).choice.rules.allowed_hz == [(1e6, 2e6)]
    with pytest.raises(ValueError, match="low edge first"):
        specsense.channel_picker(allowed=[(2e6, 1e6)])
