"""Channel lists in the shapes that radio and scanner programs write."""

import csv
import io
import json
import re

import pytest
from gnuradio.specsense.core.plans import load_channels
from hypothesis import given
from hypothesis import strategies as st

# Every list in TABLES and DOCUMENTS holds these two channels in use, and perhaps others that are not.
EXPECTED = [("Quay", 156_812_500, 12_500), ("Tür", 162_550_000, 25_000)]
GQRX_ROWS = (
    "   156812500; Quay      ; Narrow FM ;      12500; Boats,Local\n"
    "   162550000; Tür       ; Narrow FM ;      25000; Untagged\n"
)
TABLES = {
    "CHIRP": "# From the handheld\n"
    "Location,Name,Frequency,Duplex,Offset,Tone,rToneFreq,Mode,TStep,Skip,Comment\n"
    "0,Tür,162.550000,-,4.600000,Tone,88.5,FM,5.00,S,north\n#1,Old,150.000000,,0.000000,,88.5,FM,5.00,,\n"
    "2,,0.000000,,0.000000,,88.5,FM,5.00,,\n3,,156.812500,split,161.412500,,88.5,NFM,12.50,,Quay\n",
    "SDRangel": "Freq (Hz),Enable,Notes,Channel,Ch BW (Hz),TH (dB),Sq (dB)\n"
    "162550000,true,Tür,R0:1,25000,,\n150000000,false,Off,,,,\n156812500,true,Quay,R0:1,12500,-60,\n",
    "trunk-recorder": "TG Number,Frequency,Tone,Alpha Tag,Description,Mode,Enable\n"
    "1,162550000,94.8,Tür,Gate,fm,true\n2,156.8125,,,Quay,p25,\n3,150.1,,Off,,fm,false\n",
    "RadioReference": "Frequency Output,Frequency Input,FCC Callsign,Description,Alpha Tag,PL Tone,Mode,Tag\n"
    '162.55000,157.95000,AB12,"Gate, north",Tür,CSQ,FM,Other\n156.81250,0.00000,AB12,Quay,,CSQ,FMN,Other\n',
    "AnyTone": '"No.","Channel Name","Receive Frequency","Transmit Frequency","Channel Type","Band Width"\n'
    '"1","Tür","162.55000","157.95000","A-Analog","25K"\n"2","Quay","156.81250","156.81250","D-Digital","12.5K"\n',
    "OpenGD77": "Channel Number,Channel Name,Channel Type,Rx Frequency,Tx Frequency,Bandwidth (kHz)\n"
    "1,Tür,Analogue,\t162.55000,\t157.95000,25\n2,Quay,Digital,\t156.81250,\t156.81250,\n",
    "Baofeng": "CH,RX Freq,TX Freq,W/N,Name\n"
    "1,162.55000,162.55000,Wide,Tür\n2,,,Wide,\n3,156.81250,,N,Quay\n",
    "RT Systems": ",Receive Frequency,Transmit Frequency,Offset Frequency,Operating Mode,Name,Tone Mode\n"
    "1,162.55000,161.95000,600 kHz,FM,Tür,None\n2,,,,,,\n3,156.81250,156.81250,,FM Narrow,Quay,None\n",
    "Icom": "CH No,Frequency,Dup,Offset,TS,Mode,Name,SKIP,TSQL Frequency\n"
    "0,162.55,DUP-,0.6,5kHz,FM,Tür,OFF,88.5Hz\n1,156.8125,OFF,0,12.5kHz,FM-N,Quay,PSKIP,88.5Hz\n",
    "Uniden": "Channel,Name,Frequency,Modulation,CTCSS/DCS,Delay,Lockout,Priority\n\n# Bank 1\n"
    "1,Tür,162.5500,FM,none,2,no,no\n2,Off,150.0000,FM,none,2,yes,no\n3,,0.0000,AUTO,none,2,no,no\n"
    "4,Quay,156.8125,NFM,none,2,no,no\n",
    "typed": "Frequency list\nMHz,Station,Mode\n162.55,Tür,fm\n0,,\n156.8125,Quay,nfm\n",
}
DOCUMENTS = {
    "gqrx": "# Tag name ;  color\n"
    + "".join(f"Tag {number} ; #c0c0c0\n" for number in range(80))
    + "\n# Frequency ; Name ; Modulation ;  Bandwidth; Tags\n"
    + GQRX_ROWS,
    "gqrx without comments": "Boats ; #c0c0c0\n\n" + GQRX_ROWS,
    "gqrx band plan": "# minFrequency, maxFrequency, mode, step, color, name\n\n# Harbour, north\n"
    "156806250, 156818750, NFM, 10, #90009470, Quay, 2\n162537500, 162562500, NFM, 10, #90009470, Tür\n",
    "gqrx band plan without comments": "156806250, 156818750, NFM, 10, #90009470, Quay\n"
    "162537500, 162562500, NFM, 10, #90009470, Tür\n",
    "SDR++ export": """{"bookmarks": {"Tür": {"bandwidth": 25000.0, "frequency": 162550000.0, "mode": 0},
        "Quay": {"bandwidth": 0.0, "frequency": 156812500.0, "mode": 0}}}""",
    "SDR++ lists": """{"selectedList": "a", "lists": {"empty": {"bookmarks": null},
        "a": {"bookmarks": {"Tür": {"bandwidth": 25000, "frequency": 162550000, "mode": 0}}},
        "b": {"bookmarks": {"Quay": {"bandwidth": 12500, "frequency": 156812500, "mode": 7}}}}}""",
    "SDR++ band plan": """{"name": "Port", "bands": [{"name": "Quay", "start": 156806250, "end": 156818750},
        {"name": "Tür", "type": "marine", "start": 162537500, "end": 162562500}]}""",
    "OpenWebRX": """[{"name": "Tür", "frequency": 162550000, "modulation": "ais", "underlying": ""},
        {"name": "Quay", "frequency": 156812500, "modulation": "packet", "underlying": "nfm"}]""",
    "SDR#": '<?xml version="1.0" encoding="utf-8"?>\n<ArrayOfMemoryEntry>'
    + "".join(
        f"<MemoryEntry><Name>{name}</Name><Frequency>{hz}</Frequency><DetectorType>NFM</DetectorType>"
        f"<Shift>0</Shift><FilterBandwidth>{width_hz}</FilterBandwidth></MemoryEntry>"
        for name, hz, width_hz in EXPECTED
    )
    + "</ArrayOfMemoryEntry>",
    "SDR# band plan": """<ArrayOfRangeEntry>
        <RangeEntry minFrequency="156806250" maxFrequency="156818750" mode="NFM">Quay</RangeEntry>
        <RangeEntry minFrequency="162537500" maxFrequency="162562500" mode="NFM">Tür</RangeEntry>
        </ArrayOfRangeEntry>""",
    "CubicSDR": """<cubicsdr_bookmarks><modems><group name="Port">
        <modem><bandwidth>25000</bandwidth><frequency>162550000</frequency><type>FM</type>
        <user_label>%54%c3%bc%72</user_label></modem>
        <modem><bandwidth>12500</bandwidth><frequency>156812500</frequency><type>NBFM</type>
        <user_label>%51%75%61%79</user_label></modem></group></modems>
        <recent_modems><modem><bandwidth>200000</bandwidth><frequency>99000000</frequency></modem>
        </recent_modems></cubicsdr_bookmarks>""",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "list"

    def names_centers_widths(text, width_hz=None, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return [
            (each.name, round((each.low_hz + each.high_hz) / 2), round(each.high_hz - each.low_hz))
            for each in load_channels(path, width_hz)
        ]

    return names_centers_widths


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("program", TABLES | DOCUMENTS)
def test_a_program_s_list_gives_its_channels_in_use(program, encoding, read):
    assert read((TABLES | DOCUMENTS)[program].replace("\n", "\r\n"), encoding=encoding) == EXPECTED


@pytest.mark.parametrize(("delimiter", "mark"), [(";", ","), (";", "."), ("\t", ","), (",", ",")])
@pytest.mark.parametrize("program", TABLES)
def test_a_list_survives_a_spreadsheet(program, delimiter, mark, read):
    def resaved(cell):
        if not re.fullmatch(r"\s*\d+\.\d+", cell):
            return cell
        return cell.rstrip("0").rstrip(".").replace(".", mark)

    saved = io.StringIO()
    rows = csv.reader(io.StringIO(TABLES[program]))
    csv.writer(saved, delimiter=delimiter).writerows([*map(resaved, row), "", ""] for row in rows)
    assert read(f"sep={delimiter}\n{saved.getvalue()}{delimiter * 5}\n") == EXPECTED


def test_a_width_is_the_list_s_then_the_option_s_then_the_mode_s(read):
    text = "name,frequency,width,mode\na,150M,20k,NFM\nb,151M,,NFM\n"
    assert [width_hz for *_, width_hz in read(text, 5e3)] == [20e3, 5e3]
    assert [width_hz for *_, width_hz in read(text)] == [20e3, 12.5e3]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("TG Number,Frequency,Alpha Tag\n1,460,a\n", [("a", 460e6)]),
        ("Freq (Hz),Enable,Notes,Channel,Ch BW (Hz)\n150000000,true,,R0:1,\n", [("", 150e6)]),
        (
            "Site Dec,Description,Frequencies\n1,Hill,851.0125c,852.5\n",
            [("Hill", 851.0125e6), ("Hill", 852.5e6)],
        ),
        ("kHz:75;ITU:49;Station:201;Start:60;Stop:60;\n6070;D;a;0106;2910\n", [("a", 6070e3)]),
        ("Location,Frequency,Duplex\n1,1.6255E+02,\n2,1.63E+08,\n", [("1", 162.55e6), ("2", 163e6)]),
        ("Name,Frequency,Mode\na,150.1,Auto\n", [("a", 150.1e6)]),
        ("No,Name,Mode,Frequency,Remark\n1,a,Data,150000000,\n", [("a", 150e6)]),
        ("# Weather\n162.550\n162.4\n", [("", 162.4e6), ("", 162.55e6)]),
        ("162,55\n163\n", [("", 162.55e6), ("", 163e6)]),
    ],
)
def test_a_list_with_no_widths_needs_the_option(text, expected, read):
    assert read(text, 10e3) == [(name, hz, 10e3) for name, hz in expected]
    with pytest.raises(ValueError, match=r"line \d: .*--channel-width"):
        read(text)


@pytest.mark.parametrize(
    ("row", "center_hz", "width_hz"),
    [
        ("98.1M,,FM", 98.1e6, 200e3),
        ("145.5M,,FM", 145.5e6, 25e3),
        ("648k,,AM", 648e3, 9e3),
        ("121.5M,,AM", 121.5e6, 25e3),
        ("133.005M,,AM", 133e6, 8333),
        ("133.010M,8.33k,", 133_008_333, 8330),
        ("133.010M,25k,AM", 133.01e6, 25e3),
        ("14.2M,2.8k,USB", 14_201_400, 2800),
        ("7.1M,,LSB", 7_098_500, 3000),
    ],
)
def test_a_channel_lies_where_a_radio_in_that_mode_listens(row, center_hz, width_hz, read):
    assert read(f"frequency,width,mode\n{row}\n") == [("", center_hz, width_hz)]


def test_a_centre_is_never_moved(read):
    assert read("center,width,mode\n14.2M,3k,USB\n") == [("", 14.2e6, 3e3)]


def test_airband_names_in_a_list_give_the_built_in_channels(read):
    built_in = load_channels("airband-8.33")
    listed = read("name,MHz,mode\n" + "".join(f"{each.name},{each.name},AM\n" for each in built_in))
    assert listed == [(each.name, round((each.low_hz + each.high_hz) / 2), 8333) for each in built_in]


@pytest.mark.parametrize(
    ("row", "center_hz", "width_hz"),
    [
        ("162.550,12.5", 162.55e6, 12.5e3),
        ("162.550,12500", 162.55e6, 12.5e3),
        ("851.0125,12500", 851.0125e6, 12.5e3),
        ("145.500,25k", 145.5e6, 25e3),
        ("98.1,200", 98.1e6, 200e3),
        ("100.1 MHz,25", 100.1e6, 25e3),
        ("162550000,12.5", 162.55e6, 12.5e3),
        ("50090000,100", 50.09e6, 100),
        ("198000,9000", 198e3, 9e3),
        ("-500,200", -500, 200),
        ("0,25000", 0, 25e3),
    ],
)
def test_bare_numbers_with_one_plausible_unit_are_read(row, center_hz, width_hz, read):
    assert read(f"frequency,width\n{row}\n") == [("", center_hz, width_hz)]


@pytest.mark.parametrize(
    "rows",
    [
        "2412,20",
        "2412,20 MHz",
        "2.412,20",
        "198,9",
        "77.5,0.1",
        "7100,3",
        "162550,12.5",
        "98100,200",
        "100.1,0.2",
        "474 MHz,8",
        "474 MHz,8000",
        "144.05,500",
        '"162,550",25k',
        "150000000,12500\n151000000,12.5",
        "150000000,12500\n151,12500",
    ],
)
def test_bare_numbers_with_several_are_refused(rows, read):
    with pytest.raises(ValueError, match=r"line \d: .*\bunit\b"):
        read(f"frequency,width\n{rows}\n")


@given(
    st.lists(st.integers(2400, 79_000), min_size=1, max_size=4, unique=True),
    st.sampled_from([1, 1e3, 1e6, 1e9]),
    st.sampled_from([1, 1e3, 1e6]),
    st.sampled_from([6250, 12_500, 25_000]),
)
def test_a_scanner_list_with_no_units_is_never_misread(read, steps, unit_hz, width_unit_hz, width_hz):
    centers_hz = sorted(12_500 * step for step in steps)
    if unit_hz == 1e3 and width_unit_hz == 1:
        return  # This is also a good list in Hz
    rows = "".join(f"{hz / unit_hz:.10g},{width_hz / width_unit_hz:.10g}\n" for hz in centers_hz)
    try:
        assert read("frequency,width\n" + rows) == [("", hz, width_hz) for hz in centers_hz]
    except ValueError as error:
        assert "unit" in str(error)


REFUSALS = {
    "not a bookmark file of SDR.*truncated": '{"bookmarks": {',
    "Expected `float": '[{"name": "a", "frequency": [1]}]',
    "line 2: '#REF!' is not a frequency": "Freq (Hz),Enable,Notes\n#REF!,true,a\n",
    "entry 1: it has no frequency": '[{"name": "a"}]',
    "export it again": '[{"a":' + "[" * 100_000,
    "no element found": "<ArrayOfMemoryEntry>",
    "<html> contains no bookmarks": "<html></html>",
    "defines XML entities": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>',
    "no channels that are in use": "Freq (Hz),Enable,Notes\n150000000,false,\n",
    "names a column of frequencies": "Decimal,Hex,Alpha Tag,Mode\n101,65,Patrol,D\n",
    "limit is 16384": json.dumps([{"frequency": 1e8}] * 16385),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_is_no_list_is_named(message, read):
    with pytest.raises(ValueError, match=message):
        read(REFUSALS[message])
