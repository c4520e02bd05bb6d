"""The channel picker and the transmit gate. tests/grc has the closed loop."""

import threading

import numpy as np
import pmt
import pytest
from gnuradio import analog, blocks, gr, soapy, specsense
from gnuradio.specsense.access import gate as gate_module
from gnuradio.specsense.access.gate import transmit_gate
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


def gated(*messages, before_run=lambda: None, **options):
    gate, sink = transmit_gate(1e5, **options), blocks.vector_sink_c()
    for message in messages:
        gate.handle_grant(pmt.to_pmt(message))
    before_run()
    chain(blocks.vector_source_c([1] * 5000), gate, sink).run()
    return np.array(sink.data())


GRANT = {"transmit": True, "freq": 100.01e6, "from_s": 0.0, "length_s": 0.02, "age_s": 0.0}


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now_s = 0

        def monotonic(self):
            return self.now_s

    monkeypatch.setattr(gate_module, "time", Clock())
    return gate_module.time


def test_the_gate_is_shut_until_a_grant_and_after_it(clock):
    assert not gated().any()
    output = gated(GRANT)
    assert (output[200:1800] == 1).all() and not output[2000:].any()
    assert np.abs(np.diff(output)).max() < 0.02, "no hard edge"


def test_an_old_answer_opens_the_gate_for_less_or_not_at_all(clock):
    assert np.flatnonzero(gated(GRANT | {"age_s": 0.015})).max() == 499
    assert not gated(GRANT | {"age_s": 0.5}).any()
    assert not gated(GRANT, before_run=lambda: setattr(clock, "now_s", 0.03)).any()


@pytest.mark.parametrize("message", [GRANT | {"transmit": False}, "text", {"transmit": True}, 5])
def test_a_refusal_or_nonsense_shuts_the_gate(clock, message):
    assert not gated(GRANT, message)[128:].any()


def test_the_gate_shifts_to_the_channel_unless_it_would_alias(clock):
    output = gated(GRANT, center_freq=100e6)[500:1500]
    assert np.abs(np.fft.fft(output)).argmax() == 100
    assert not gated(GRANT, center_freq=99.9e6).any()


def test_allowed_ranges_are_checked_when_the_picker_is_made():
    assert specsense.channel_picker(allowed=(1e6, 2e6)).choice.rules.allowed_hz == [(1e6, 2e6)]
    with pytest.raises(ValueError, match="low edge first"):
        specsense.channel_picker(allowed=[(2e6, 1e6)])
