"""Every producer's records are one kind of thing, which every sink takes."""

import json

import numpy as np
import pmt
import pytest
from gnuradio import gr, specsense
from gnuradio.specsense.core.records import Frame, Summary, Sweep, keys_of, record_of
from gnuradio.specsense.outputs.jsonl.lines import line_of, record_in
from live_support import FAST_SIM, chain, run_until
from survey_support import grid, read_csv, records, write

from support import FRAME, RATE, band_signal, noise, records_of, sense, source_of

IQ = noise(8 * FRAME) + band_signal(8 * FRAME, 8, 20) * (np.arange(8 * FRAME) >= 4 * FRAME)


def from_sensor():
    return sense(IQ, plan=[(-1e5, 1e5, "a"), (1e9, 2e9, "far")], spectrum_bins=64)


def from_stages():
    psd, features = specsense.psd(RATE, integration=FRAME / RATE), specsense.features()
    detector, decide, found = specsense.detector(), specsense.decide(), []
    top, sink = chain(source_of(IQ), psd, features, detector, decide), specsense.record_sink(found.append)
    top.connect((psd, 1), (features, 1))
    top.connect((features, 1), (detector, 1))
    for port, source in enumerate([(psd, 0), (features, 2), (features, 3)], 1):
        top.connect(source, (decide, port))
    top.msg_connect(decide, "occupancy", sink, "in")
    top.run()
    return found


def from_sweep():
    radio = specsense.radio_source(FAST_SIM)
    sweep = specsense.sweep_sensor(radio.rate_hz, 98e6, 102e6, spectrum_bins=64, live=False)
    top = chain(radio, sweep)
    top.msg_connect(sweep, "command", radio, "command")
    return run_until(top, sweep, lambda found: len(found) == 3)


def from_narrowband():
    return records_of(source_of(IQ), specsense.narrowband_detector(RATE, quiet_time=0.05))


def from_statistics():
    sensor, statistics = (
        specsense.sensor(RATE, integration=FRAME / RATE),
        specsense.statistics(2 * FRAME / RATE),
    )
    top = chain(source_of(IQ), sensor)
    top.msg_connect(sensor, "occupancy", statistics, "in")
    return run_until(top, statistics, lambda found: len(found) == 3, "statistics")


PRODUCERS = {
    from_sensor: Frame,
    from_stages: Frame,
    from_sweep: Sweep,
    from_narrowband: Frame,
    from_statistics: Summary,
}


@pytest.fixture(scope="module", params=PRODUCERS, ids=lambda producer: producer.__name__)
def produced(request):
    found = request.param()
    assert found and {type(record_of(keys)) for keys in found} == {PRODUCERS[request.param]}
    return found


def run_into(sink, found):
    """Through a real flowgraph, as messages that have crossed a network."""
    sender = gr.basic_block("sender", None, None)
    sender.message_port_register_out(pmt.intern("out"))
    top = gr.top_block()
    top.msg_connect(sender, "out", sink, "in")
    top.start()
    for keys in found:
        message = pmt.deserialize_str(pmt.serialize_str(specsense.pdu_from_record(keys)))
        sender.message_port_pub(pmt.intern("out"), message)
    sender.to_basic_block()._post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))
    top.wait()


@pytest.mark.parametrize(
    "name", ["jsonl_sink", "statistics", "mqtt_sink", "occupancy_display", "channel_picker"]
)
def test_every_sink_takes_every_producer(produced, name, tmp_path, monkeypatch, request):
    sent = []
    monkeypatch.setattr("gnuradio.specsense.outputs.mqtt.broker.Broker.connect", lambda *_, **__: None)
    monkeypatch.setattr(
        "gnuradio.specsense.outputs.mqtt.broker.Broker.send", lambda *each, **_: not sent.append(each)
    )
    if name == "occupancy_display":
        request.getfixturevalue("qt")
    arguments = {
        "jsonl_sink": [tmp_path / "a.jsonl"],
        "statistics": [60, tmp_path / "a.csv"],
        "mqtt_sink": ["127.0.0.1"],
    }
    sink = getattr(specsense, name)(*arguments.get(name, ()))
    run_into(sink, produced)
    if "kind" in produced[0] and name not in ("jsonl_sink", "statistics"):
        assert "takes no summaries" in str(sink.error)
        return
    assert sink.error is None
    if name == "jsonl_sink":
        assert len((tmp_path / "a.jsonl").read_text().splitlines()) == len(produced)
    elif name == "statistics":
        assert float(read_csv(tmp_path / "a.csv")[-len(produced[0]["low_hz"])]["observed_s"]) > 0
    elif name == "mqtt_sink":
        assert {topic for _, topic, _ in sent} == {"changes", "signals", "summary"}
    elif name == "occupancy_display":
        sink.widget.redraw()
        assert " busy" in sink.widget.status.text


@pytest.mark.parametrize("name", [name for name, kind in specsense.outputs.kinds().items() if name != "Mqtt"])
def test_every_file_output_takes_every_producer(produced, name, tmp_path, monkeypatch):
    monkeypatch.setattr("gnuradio.specsense.outputs.report.page.picture_png", lambda *_: b"png")  # It is slow
    output = getattr(specsense.outputs, name)(tmp_path / ("result.png" if name == "Picture" else "result"))
    if name == "Extracts":  # Records alone hold nothing to extract
        with pytest.raises(ValueError, match="needs samples"):
            write(output, produced)
        return
    write(output, produced if output.takes_summaries or "kind" not in produced[0] else [])
    assert output.path.exists() == (output.takes_summaries or "kind" not in produced[0])


def test_a_record_survives_a_pdu_and_a_log(produced):
    for keys in produced[:: len(produced) // 3]:
        record = record_of(keys)
        np.testing.assert_equal(specsense.record_from_pdu(specsense.pdu_from_record(keys_of(record))), keys)
        line = line_of(record)
        assert json.loads(line_of(record_in(json.loads(line)))) == json.loads(line)
        assert pmt.to_python(specsense.pdu_from_record(keys))[0].keys() == keys.keys()


def test_a_key_of_the_users_own_reaches_the_log():
    [keys] = records(grid("#"), antenna="north")
    assert json.loads(line_of(record_of(keys)))["antenna"] == "north"


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"rate_hz": "fast"}, "rate_hz"), ({"snr_db": np.zeros(3)}, "snr_db"), ({"state": None}, "state")],
)
def test_what_is_no_record_is_refused_by_its_key(change, cause):
    [keys] = records(grid("#"))
    with pytest.raises(ValueError, match=cause):
        record_of(keys | {"airtime": np.ones(1)} | change)
