import re

import pytest
from gnuradio.specsense.station.monitor.station_file import demo_station, parse_station, read_station

from support import ROOT

WATCH = '[[watch]]\nname = "FM"\nrange = "88M:108M"\n'


def text_with(top="", radio="", watch="", alerts=""):
    return f"{top}\n[radio]\n{radio}\n{WATCH}{watch}\n[alerts]\n{alerts}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (text_with('nmae = "roof"'), "nmae: there is no such key; did you mean name?"),
        (text_with("version = 2"), "version: the file is of version 2"),
        (text_with("name = 7"), "name: give text"),
        (text_with('name = "a/b"\nmqtt = "mqtt://127.0.0.1"'), "name: it goes into the topics"),
        (text_with('mqtt = "http://127.0.0.1"'), "mqtt: "),
        (text_with('store = "nowhere/roof.db"'), "store: there is no folder"),
        (text_with('store_size = "1MB"'), "store_size: give at least 20MB"),
        (text_with("store_size = 500"), "store_size: '500' is not a size"),
        (text_with("latitude = 91\nlongitude = 0"), "latitude: 91 is out of range"),
        (text_with("latitude = 50"), "longitude: it is missing"),
        (text_with("gain = 30"), "gain: this key belongs under [radio] or under a [[watch]]"),
        (text_with(radio='store = "a.db"'), "radio.store: this key belongs at the top"),
        (text_with(radio='device = "serial=1"'), "radio.device: 'serial=1' names no driver"),
        (text_with(radio='gain = "auto"'), "radio.gain: 'auto' is not a gain"),
        (text_with(radio="gain = true"), "radio.gain: give one number"),
        (text_with(radio="ppm = nan"), "radio.ppm: "),
        (text_with(radio="rate = 2.4"), "radio.rate: 2.4 Hz is too low"),
        (text_with(radio='level_offset = "absent.csv"'), "radio.level_offset: "),
        (text_with(radio="antenna_factor = 10"), "radio.antenna_factor: field strength needs a level_offset"),
        (text_with(watch="channel_width = 200k"), "channel_width: this is not TOML"),
        (
            text_with(watch='channel_width = "wide"'),
            """watch[1].channel_width (of "FM"): 'wide' is not a freq""",
        ),
        (text_with(watch='channel_width = "200M"'), 'watch[1].channel_width (of "FM"): no whole channel'),
        (
            text_with(watch="channel_width = 200"),
            'watch[1].channel_width (of "FM"): 99999 bands are too many',
        ),
        (text_with(watch='channel_anchor = "100k"'), "watch[1].channel_anchor"),
        (text_with(watch='bands = 4\nchannel_width = "1M"'), "watch[1].bands"),
        (text_with(watch="bands = 2.5"), "2.5 is not a whole number"),
        (text_with(watch='plan = "absent.csv"'), 'watch[1].plan (of "FM"): there is no file'),
        (text_with(watch='plan = "nonsense"'), 'watch[1].plan (of "FM"): there is no plan'),
        (text_with(watch="share = 0"), "watch[1].share"),
        (text_with(watch="pfa = 2"), "watch[1].pfa"),
        (text_with(watch="fft_size = 3"), "watch[1].fft_size"),
        (text_with(watch='ignore = ["433M:434M"]'), "watch[1].ignore"),
        (text_with(watch='fixed_gain = "yes"'), "watch[1].fixed_gain"),
        (text_with(watch=WATCH), 'watch[2].name (of "FM"): another watch'),
        (WATCH.replace("88M:108M", "88:108"), 'watch[1].range (of "FM"): 88 Hz to 108 Hz is not a range'),
        (WATCH.replace("88M:108M", "88:108M"), "give both ends their unit"),
        (WATCH.replace("88M:108M", "108M:88M"), "watch[1].range"),
        ('[[watch]]\nname = "FM"', 'watch[1].range (of "FM"): it is missing'),
        (WATCH.replace("[[watch]]", "[watch]"), "headed [[watch]]"),
        ("", "watch: give each range"),
        (text_with(alerts="recrod = true"), "alerts.recrod: there is no such key; did you mean record?"),
        (text_with(alerts='lerning = "1h"'), "alerts.lerning: there is no such key; did you mean learning?"),
        (text_with(alerts='record = "no"'), "alerts.record: give true or false"),
        (text_with(alerts='recordings = "station.db"'), "alerts.recordings: "),
        (text_with(alerts='mask = [{range = "88M:90M", level = "-60 dBm"}]'), "alerts.mask[1].level"),
    ],
)
def test_a_mistake_is_named_by_its_key(tmp_path, text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        parse_station(text, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it_and_its_paths_are_beside_it(tmp_path, encoding):
    (tmp_path / "mine.csv").write_text("low_hz,high_hz,name\n145e6,145.1e6,A\n146e6,146.1e6,B\n")
    text = 'name = "Zürich"\n[radio]\ngain = 20\n[[watch]]\nplan = "mine.csv"\n'
    text += '[[watch]]\nrange = [88e6, "90M"]\ngain = 0'
    (file := tmp_path / "station.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    station = read_station(file)
    assert (station.name, station.store) == ("Zürich", tmp_path / "station.db")
    assert station.recordings.folder == tmp_path / "station-recordings"
    assert [(each.name, each.range_hz, each.gain) for each in station.watches] == [
        ("145 to 146.1 MHz", (145e6, 146.1e6), 20),
        ("88 to 90 MHz", (88e6, 90e6), 0),
    ]


@pytest.mark.parametrize(
    ("given", "shares"),
    [
        ((None, None), (0.5, 0.5)),
        ((3, None), (0.75, 0.25)),
        ((0.2, None), (0.2, 0.8)),
        (('"10%"', 0.3), (0.25, 0.75)),
    ],
)
def test_shares_are_weights_or_fractions(tmp_path, given, shares):
    tables = (
        f'[[watch]]\nrange = "{mhz}M:200M"\n{f"share = {share}" if share else ""}\n'
        for mhz, share in enumerate(given, 100)
    )
    assert [each.share for each in parse_station("".join(tables), tmp_path).watches] == pytest.approx(shares)


def test_the_example_the_demo_and_the_guide_are_right(tmp_path):
    guide = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/monitor.md").read_text(), re.DOTALL)
    texts = [(ROOT / "examples/station.toml").read_text(), *guide]
    assert len(texts) > 1 and all(parse_station(each, tmp_path).watches for each in texts)
    assert demo_station(tmp_path).rules.learning_s == 20
