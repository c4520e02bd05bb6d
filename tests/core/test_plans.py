import pytest
from gnuradio.specsense.core.plans import load_channels, make_plan
from hypothesis import given, settings
from hypothesis import strategies as st

CLEAN = "name,center,width\nCalling,446006250,12500\nTür 2,446100000,25000\n"
EXPECTED = [(446_000_000, 446_012_500, "Calling"), (446_087_500, 446_112_500, "Tür 2")]
SPELLINGS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title and empty rows": "Site 4; channels,,\n,,\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "empty columns": CLEAN.replace("\n", ",,,\n") + ",,,,,\n",
    "a title about frequency": "Frequency,446.1 MHz\n" + CLEAN,
    "letter case": CLEAN.replace("name,center,width", " NAME , Centre , WIDTH"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": "sep=;\nName;Center (MHz);Width [kHz]\nCalling;446,00625;12,5\nTür 2;446,100;25\n",
    "quoted decimal commas": 'name,center_mhz,widthKHz\nCalling,"446,00625","12,5"\nTür 2,"446,1",25\n',
    "spaced units": "name,Center (M Hz),width_k_hz\nCalling,446.00625,12.5\nTür 2,446.1,25\n",
    "units in cells": "name,center,width\nCalling,446.00625 MHz,12.5k\nTür 2,4.461E+08,25 kHz\n",
    "units in a row": "name,center,width\n,MHz,kHz\nCalling,446.00625,12.5\nTür 2,446.1,25\n",
    "thousands": 'name,center,width\nCalling,"446,006,250","12,500"\nTür 2,"446,100,000","25,000"\n',
    "thousands with points": "name;center;width\nCalling;446.006.250;12.500\nTür 2;446 100 000;25.000,00\n",
    "edges": "High MHz,Low MHz,Note,Channel\n446.1125,446.0875,x,Tür 2\n446.0125,446,,Calling\n",
    "aliases": "No,Channel name,Frequency (Hz),Bandwidth\n1,Calling,446006250,12500\n2,Tür 2,446.1M,25k",
    "a unit in one cell": "name,f_center,width\nCalling,446.00625M,12500\nTür 2,446100000,25k\n",
    "a row of sums": CLEAN + "Total,892106250,37500\nSum,,37500\n",
    "comments and repeats": CLEAN + "# checked in March\n" + CLEAN,
}


def channels(plan):
    return [(each.low_hz, each.high_hz, each.name) for each in load_channels(plan)]


def listed(folder, text):
    (folder / "plan.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return channels(folder / "plan.csv")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_list_as_people_save_it_gives_the_clean_result(spelling, tmp_path):
    assert listed(tmp_path, SPELLINGS[spelling]) == EXPECTED


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.integers(1, 6_000_000), min_size=1, max_size=4, unique=True), st.sampled_from([",.", ";,"])
)
def test_kilohertz_survive_either_convention(tmp_path_factory, centers_khz, marks):
    rows = "".join(f"c|{khz / 1000:.3f}|25\n" for khz in centers_khz)
    text = ("name|center MHz|width kHz\n" + rows).translate(str.maketrans("|.", marks))
    found = listed(tmp_path_factory.getbasetemp(), text)
    assert [low_hz + 12_500 for low_hz, *_ in found] == [1000 * khz for khz in sorted(centers_khz)]


REFUSALS = {
    "no header row": "a,1,2\n",
    "lists no channels": "name,low,high\n",
    "line 2: '2,412' could mean 2412 or 2.412": 'name,center MHz,width MHz\na,"2,412",20\n',
    "line 2: '0.2' has no unit": "name,center MHz,width\na,100.1,0.2\n",
    "line 2: it has more fields": "name,center MHz,width kHz\na,100,1,200\n",
    "line 4: the channel has no width.*--channel-width": CLEAN + "c,1e6,\n",
    "line 4: 'center' is empty": CLEAN + "c,,\n",
    "line 3: a quotation mark": 'center,width,name\n1M,1k,"a\n2M,1k,b,\n',
    "above any radio frequency: check its unit": "name,center MHz,width kHz\na,162550000,25\n",
    "line 4: 'nan' is not a frequency": CLEAN + "c,nan,1\n",
    "line 2: 5M and 4M leave the channel no width": "name,low,high\na,5M,4M\n",
    "CSV UTF-8": b"PK\3\4\x14\0\0\0\x08\0\x9d\xff",
    "limit is 200 characters": CLEAN + "x" * 201 + ",1M,1k\n",
    "limit is 16384": "name,low,high\n" + "a,1,2\n" * 16385,
    "limit is 4 MiB": CLEAN + " " * (4 << 20),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_doubt_is_named_not_guessed(message, tmp_path):
    with pytest.raises(ValueError, match=message):
        listed(tmp_path, REFUSALS[message])


@given(st.text("aÄéß€µ½Радио東📻", min_size=1, max_size=8), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_name_survives_unicode(tmp_path_factory, name, encoding):
    text = f"name,low,high\n{name},1M,2M\n"
    assert listed(tmp_path_factory.getbasetemp(), text.encode(encoding)) == [(1e6, 2e6, name)]


def test_names_cannot_drive_a_terminal(tmp_path):
    assert listed(tmp_path, 'name,low,high\n"#1\x1b[2J\nb",1Hz,2Hz\n') == [(1, 2, "#1 [2J b")]


@pytest.mark.parametrize(
    ("plan", "count", "name", "center_mhz"),
    [
        ("fm", 206, "108.0", 108),
        ("fm-us", 100, "107.9", 107.9),
        ("airband", 760, "121.500", 121.5),
        ("air", 760, "136.975", 136.975),
        ("airband-8.33", 2280, "118.005", 118),
        ("airband-8.33", 2280, "133.010", 133 + 0.025 / 3),
        ("airband 833", 2280, "136.990", 137 - 0.025 / 3),
        ("marine", 92, "Ch 16", 156.8),
        ("marine-vhf", 92, "Ch 70", 156.525),
        ("marine-vhf", 92, "AIS 2", 162.025),
        ("PMR446", 16, "PMR 16", 446.19375),
        ("lora-eu868", 10, "LoRa 868.5", 868.5),
        ("wifi", 14, "Wi-Fi 6", 2437),
        ("WiFi_2.4", 14, "Wi-Fi 1", 2412),
        ("ble", 40, "BLE 36", 2478),
        ("uhf-tv", 49, "TV 48", 690),
        ("uhf-tv-us", 23, "TV 36", 605),
    ],
)
def test_built_in_plans_have_their_well_known_channels(plan, count, name, center_mhz):
    centers_hz = {label: (low_hz + high_hz) / 2 for low_hz, high_hz, label in channels(plan)}
    assert len(centers_hz) == count
    assert centers_hz[name] == pytest.approx(center_mhz * 1e6, abs=0.01)


def test_an_unknown_plan_lists_the_known():
    with pytest.raises(ValueError, match="pmr446"):
        load_channels("missing.csv")


def test_one_range_needs_no_list_around_it():
    for ignore in ((1e3, 2e3), [1000, 2000], [(1e3, 2e3)]):
        assert make_plan(ignore=ignore).ignored_hz == [(1e3, 2e3)]


def test_a_number_of_bands_may_be_the_result_of_a_division():
    assert make_plan(bands=2.4e6 / 200e3).equal_bands == 12


@pytest.mark.parametrize(
    "options",
    [{"bands": 12.5}, {"ignore": 5}, {"ignore": (1, 2, 3)}, {"ignore": "1M:2M"}, {"plan": (1e6, 2e6)}],
    ids=str,
)
def test_a_parameter_of_the_wrong_shape_is_a_value_error(options):
    with pytest.raises(ValueError, match=r"bands|pairs|a list"):
        make_plan(**options)


def test_a_word_for_enabled_that_is_not_understood_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("Name,Frequency (MHz),Width (kHz),Enable\nB,162.45,12.5,FALSCH\n")
    with pytest.raises(ValueError, match="FALSCH"):
        load_channels(tmp_path / "a.csv")
