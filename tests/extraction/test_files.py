"""--extract, and the output behind it."""

import gzip
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import sigmf
from extraction_support import TUNED_HZ, baseband, capture_of, error_db, lacrosse_fsk, nexus_ook, packets
from gnuradio import specsense
from gnuradio.specsense.outputs.extracts import folder as folder_module
from live_support import FAST_SIM, SIM

from support import RATE, cli, keyed, noise, tone

COUNT, LEVEL = 1 << 20, 0.003
# Each is an offset, a width, a start and an end.
SENT = [(-300e3, 20e3, 100_000, 400_000), (50e3, 100e3, 300_000, 310_000), (300e3, 50e3, 900_000, COUNT)]
TUNING = ("--rate", RATE, "--freq", TUNED_HZ)


@pytest.fixture(scope="module")
def waves():
    return [LEVEL * packets(COUNT, [span], offset, width, 30) for offset, width, *span in SENT]


@pytest.fixture(scope="module")
def capture(waves, tmp_path_factory):
    path = tmp_path_factory.mktemp("capture") / "air.cf32"
    (sum(waves) + LEVEL * noise(COUNT)).astype(np.complex64).tofile(path)
    return path


def run(source, folder, notes=None, **options):
    recording = specsense.open_recording(source, rate_hz=RATE, center_hz=TUNED_HZ)
    output = specsense.outputs.Extracts(folder, **options)
    specsense.Pipeline(recording, None, [output], notify=([] if notes is None else notes).append).run()
    return read(folder)


def read(folder):
    found = [sigmf.sigmffile.fromfile(str(path)) for path in sorted(folder.glob("*.sigmf-meta"))]
    for each in found:
        each.validate()
    assert len(found) == len(list(folder.glob("*.sigmf-data")))
    return found


def origin(recording):
    return recording.get_global_field("specsense:extract")


def offsets_khz(found):
    return [round((each.get_captures()[0]["core:frequency"] - TUNED_HZ) / 1e4) * 10 for each in found]


def assert_are_the_signals(found, waves):
    assert offsets_khz(found) == [-300, 50, 300]
    for recording, wave, (_, width_hz, start, end) in zip(found, waves, SENT, strict=True):
        first, step = origin(recording)["sample_start"], origin(recording)["decimation"]
        iq, [box] = recording.read_samples(), recording.get_annotations()
        offset_hz = recording.get_captures()[0]["core:frequency"] - TUNED_HZ
        assert 3 * 0.95 * width_hz < recording.get_global_field("core:sample_rate") == RATE / step < RATE / 2
        assert first < start - 0.002 * RATE and first + step * len(iq) >= min(end + 0.002 * RATE, COUNT)
        assert first + step * box["core:sample_start"] == pytest.approx(start, abs=0.01 * RATE)
        assert step * box["core:sample_count"] == pytest.approx(end - start, abs=0.01 * RATE)
        assert error_db(iq[:-200], baseband(wave, first, len(iq) - 200, step, offset_hz / RATE)) < -20


def test_each_transmission_is_a_valid_recording_of_its_own_samples(capture, waves, tmp_path):
    done = cli(
        "scan", capture, *TUNING, "--start-time", "2025-03-01T14:30:00Z", "--extract", tmp_path / "out"
    )
    assert done.returncode == 0 and "Extracted 3 recordings" in done.stderr
    found = read(tmp_path / "out")
    assert_are_the_signals(found, waves)
    when = found[0].get_captures()[0]["core:datetime"]
    assert when.startswith("2025-03-01T14:30:")
    assert float(when[17:-1]) == pytest.approx(origin(found[0])["sample_start"] / RATE, abs=2e-6)
    assert min((tmp_path / "out").iterdir()).name.startswith(f"20250301T1430{when[17:]}_99.")


@pytest.mark.parametrize("name", ["air.ci16", "air.cu8", "air.ci8", "air.ci16.gz", "air.cf64"])
def test_any_format_gives_the_same_samples(capture, waves, tmp_path, name):
    values = np.fromfile(capture, np.float32) * 4
    kind, full, zero = {"ci16": ("<i2", 32768, 0), "cu8": ("u1", 128, 127.5), "ci8": ("i1", 128, 0)}.get(
        name.split(".")[1], ("<f8", None, 0)
    )
    data = (np.rint(values * full + zero) if full else values).astype(kind).tobytes()
    (tmp_path / name).write_bytes(gzip.compress(data, 1) if name.endswith("gz") else data)
    assert_are_the_signals(run(tmp_path / name, tmp_path / "out"), [4 * wave for wave in waves])


def test_a_pipe_that_is_longer_than_the_history_loses_nothing(capture, tmp_path):
    data = capture.read_bytes()[: 8 * 800_000]
    command = ["specsense", "scan", "-", "--format", "cf32", *map(str, TUNING), "--extract", tmp_path]
    assert subprocess.run(command, input=data * 10, capture_output=True).returncode == 0
    assert offsets_khz(read(tmp_path)) == [-300, 50] * 10


@pytest.mark.parametrize(
    ("option", "chosen"),
    [
        (("--extract-freq", "100M:"), [50, 300]),
        (("--extract-width", ":30k"), [-300]),
        (("--extract-length", "50ms:0.2"), [300]),
        (("--min-duration", "50ms"), [-300, 300]),
        (("--min-duration", "50ms", "--extract-length", ":0.2"), [300]),
    ],
)
def test_options_choose_the_transmissions(capture, tmp_path, option, chosen):
    assert cli("scan", capture, *TUNING, "--extract", tmp_path, *option).returncode == 0
    assert offsets_khz(read(tmp_path)) == chosen


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"freq_range": (868e6, 869e6)}, "outside the sensor's span"),
        ({"out_rate": 48e3}, "too low for the width of 2 signals"),
    ],
)
def test_options_that_defeat_their_purpose_are_told(capture, tmp_path, options, words):
    run(capture, tmp_path, notes := [], **options)
    assert words in "".join(notes)


@pytest.mark.parametrize("kind", ["am", "fm"])
def test_speech_after_a_silent_carrier_is_whole_and_in_one_recording(tmp_path, kind):
    count = 5 * COUNT
    time_s = np.arange(count) / RATE
    speaking = time_s > 3.5
    if kind == "am":
        wave = 1 + speaking * (
            0.3 * np.sin(2e3 * np.pi * 0.4 * time_s) + 0.1 * np.sin(2e3 * np.pi * 3 * time_s)
        )
    else:
        wave = np.exp(1j * speaking * 5 / 3 * np.sin(2e3 * np.pi * 3 * time_s))  # 5 kHz of deviation
    wave = LEVEL * 10 * wave * tone(count, 0.2) * keyed(count, [(100_000, count)], 64)
    (wave + LEVEL * noise(count)).astype(np.complex64).tofile(tmp_path / "air.cf32")
    found = run(tmp_path / "air.cf32", tmp_path / "out")
    [recording] = [each for each in found if origin(each)["sample_start"] < 200_000 or origin(each)["part"]]
    first, step, iq = (
        origin(recording)["sample_start"],
        origin(recording)["decimation"],
        recording.read_samples(),
    )
    offset = (recording.get_captures()[0]["core:frequency"] - TUNED_HZ) / RATE
    speech = slice(round((3.6 * RATE - first) / step), (count - 20_000 - first) // step)
    sent = baseband(wave, first, speech.stop, step, offset)
    assert error_db(iq[speech], sent[speech]) < -28


def test_a_part_after_a_gap_has_its_own_time(tmp_path):
    iq = LEVEL * (noise(COUNT) + packets(COUNT, [(100_000, COUNT)], 200e3, 20e3, 30))
    iq.astype(np.complex64).tofile(tmp_path / "air.sigmf-data")
    captures = [
        {"core:sample_start": at, "core:frequency": TUNED_HZ, "core:datetime": f"2025-03-01T14:30:{time}Z"}
        for at, time in ((0, "00"), (round(RATE / 2), "00.55"))
    ]
    info = {"core:datatype": "cf32_le", "core:sample_rate": RATE, "core:version": "1.0.0"}
    (tmp_path / "air.sigmf-meta").write_text(
        json.dumps({"global": info, "captures": captures, "annotations": []})
    )
    before, after = run(tmp_path / "air.sigmf-meta", tmp_path / "out")
    assert after.get_captures()[0]["core:datetime"] == "2025-03-01T14:30:00.550000Z"
    assert origin(after)["elapsed_s"] == pytest.approx(0.55) and origin(after)["input"] == "air.sigmf-meta"
    assert origin(after)["decimation"] == origin(before)["decimation"]


def test_no_name_has_a_minus_zero(tmp_path):
    iq = noise(COUNT) + 10 * tone(COUNT, -20 / RATE) * keyed(COUNT, [(300_000, 400_000)], 64)
    (LEVEL * iq).astype(np.complex64).tofile(tmp_path / "air.cf32")
    assert cli("scan", "air.cf32", "--rate", RATE, "--extract", "out", cwd=tmp_path).returncode == 0
    [recording] = read(tmp_path / "out")
    assert -50 < recording.get_captures()[0]["core:frequency"] < 0 and "_0M_" in recording.data_file.name


def test_a_radios_steady_stations_are_kept_from_their_start(tmp_path):
    arguments = ("--device", SIM, "--freq", "100M", "--duration", 1.5)
    done = cli("live", *arguments, "--extract", tmp_path, "--extract-width", "50k:")
    assert done.returncode == 0, done.stderr
    found = read(tmp_path)
    assert sorted(offsets_khz(found)) == [-500, 700]
    for each in found:
        assert "core:datetime" in each.get_captures()[0] and not origin(each)["lacks_start"]
        assert each.sample_count / each.get_global_field("core:sample_rate") > 1.3


def test_the_quota_holds_over_several_runs_and_nothing_is_removed_for_it(capture, tmp_path):
    notes, quota = [], 1_500_000
    first = run(capture, tmp_path, notes, quota_bytes=quota)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert len(first) == 3 and "reached its quota" not in "".join(notes)
    second = run(capture, tmp_path, notes, quota_bytes=quota, append=True)
    assert quota * 0.8 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= quota
    assert all(path.read_bytes() == data for path, data in before.items())
    assert any(origin(each)["cut_short"] for each in second) and "reached its quota" in "".join(notes)


def test_extracting_goes_on_when_files_are_taken_away(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_module, "RECOUNT_S", 0)
    folder = folder_module.Folder(tmp_path, 1000, lambda _: None)
    earlier = tmp_path / "000001.000000s_433M_250k.sigmf-data"
    earlier.write_bytes(bytes(900))
    os.utime(tmp_path, (0, 0))  # The clock of files may not tick within this test
    folder.prepare()
    assert not folder.take_room(200)
    earlier.unlink()
    assert folder.take_room(200)


def test_a_recording_is_hidden_until_it_is_whole(tmp_path):
    count, listings = 3 * COUNT, []
    iq = noise(count) + 3 * tone(count, 0.1) * keyed(count, [(100_000, count)], 64)
    (LEVEL * iq).tofile(tmp_path / "air.cf32")
    output = specsense.outputs.Extracts(tmp_path / "out")
    write = output.write
    output.write = lambda record: (write(record), listings.append(sorted(os.listdir(tmp_path / "out"))))
    specsense.Pipeline(specsense.open_recording(tmp_path / "air.cf32", rate_hz=RATE), None, [output]).run()
    [draft] = listings[-10]
    [recording] = read(tmp_path / "out")
    assert draft.startswith(".") and len(os.listdir(tmp_path / "out")) == 2
    assert recording.sample_count * origin(recording)["decimation"] > count - 120_000


def test_earlier_extracts_are_refused_added_to_or_replaced_and_other_files_stay(capture, tmp_path):
    others = {"notes.txt": "mine", "000001.000000s_433M_250k.sigmf-meta": '{"global": {}}'}
    run(capture, tmp_path)
    for name, text in others.items():
        (tmp_path / name).write_text(text)

    def count_after(*options):
        done = cli("scan", capture, *TUNING, "--extract", tmp_path, *options)
        return done.returncode, len(list(tmp_path.glob("*.sigmf-data")))

    assert count_after() == (2, 3)
    assert count_after("--append") == (0, 6)
    assert count_after("--overwrite", "--extract-freq", "100M:") == (0, 2)
    assert {name: (tmp_path / name).read_text() for name in others} == others


def test_overwriting_spares_the_input_and_waits_until_the_input_is_good(capture, tmp_path):
    run(capture, tmp_path / "out")
    names = sorted((tmp_path / "out").iterdir())
    done = cli("scan", names[1], "--extract", tmp_path / "out", "--overwrite")
    assert done.returncode == 2 and "the input is one of the extracts" in done.stderr
    done = cli(
        "scan", "-", "--format", "cf32", *TUNING, "--extract", tmp_path / "out", "--overwrite", input=""
    )
    assert done.returncode == 2
    assert sorted((tmp_path / "out").iterdir()) == names


def test_a_folder_that_fails_holds_up_no_other_output(capture, tmp_path):
    long, folder = tmp_path / "long.cf32", tmp_path / "out"
    long.write_bytes(capture.read_bytes() * 8)
    outputs = [specsense.outputs.Extracts(folder), specsense.outputs.Statistics(tmp_path / "stats.csv")]
    pipeline = specsense.Pipeline(specsense.open_recording(long, rate_hz=RATE), None, outputs)
    opened = outputs[0].open
    outputs[0].open = lambda context: (opened(context), folder.write_text("in the way"))
    with pytest.raises(specsense.OutputError, match="out failed"):
        pipeline.run()
    assert pipeline.totals.last.elapsed_end_s > 8


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--extract-width", "1k:2k"), "--extract-width goes with --extract"),
        (("--extract", "out", "--extract-freq", "2M:1M"), "is not a range"),
        (("--extract", "out", "--extract-quota", "lots"), "is not a size"),
        (("--extract", "out", "--extract-format", "wav"), "use cf32 or cu8"),
        (("--extract", "out", "--extract-rate", "1"), "output rate is 1 Hz"),
        (("--extract", "no/out"), "there is no folder no"),
        (("--extract", "/proc/out"), "/proc/out cannot be written"),
        (("--extract", "taken"), "taken is not a folder"),
        (("--extract", "out", "--jsonl", "out"), "another output"),
    ],
)
def test_bad_options_are_named(capture, tmp_path, arguments, words):
    (tmp_path / "taken").write_text("mine")
    done = cli("scan", capture, *TUNING, *arguments, cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_a_sweep_is_refused_with_advice(tmp_path):
    done = cli("live", "--device", FAST_SIM, "--sweep", "88M:108M", "--extract", tmp_path / "out")
    assert done.returncode == 2 and "give --freq with --extract" in done.stderr


@pytest.mark.skipif(not shutil.which("rtl_433"), reason="rtl_433 is not installed")
@pytest.mark.parametrize(("datatype", "prefix", "level_db"), [("cf32", "cf32:", -8), ("cu8", "", -30)])
@pytest.mark.parametrize(
    ("packet", "reading"),
    [
        (
            nexus_ook(2.4e6, 181, 21.5, 48),
            {"model": "Nexus-TH", "id": 181, "temperature_C": 21.5, "humidity": 48},
        ),
        (lacrosse_fsk(2.4e6, 33, -7.3), {"model": "LaCrosse-TX29IT", "id": 33, "temperature_C": -7.3}),
    ],
    ids=["ook", "fsk"],
)
def test_rtl_433_decodes_a_sensor_from_its_extract(tmp_path, packet, reading, datatype, prefix, level_db):
    capture_of(packet, 2.4e6, 412e3, level_db, -30).tofile(tmp_path / "air.cu8")
    options = ("--rate", "2.4M", "--freq", "433.5M", "--extract", "out", "--extract-format", datatype)
    assert cli("scan", "air.cu8", *options, cwd=tmp_path).returncode == 0
    decoded_rates_hz = []
    for recording in read(tmp_path / "out"):
        command = ["rtl_433", "-c", "0", "-F", "json", "-r", prefix + recording.data_file.name]
        done = subprocess.run(command, cwd=tmp_path / "out", capture_output=True, text=True)
        if any(reading.items() <= json.loads(line).items() for line in done.stdout.splitlines()):
            decoded_rates_hz.append(recording.get_global_field("core:sample_rate"))
    assert len(decoded_rates_hz) == 1 and decoded_rates_hz[0] <= 600e3
