"""Tables of offsets and antenna factors, as people save them, and rows that are added to them."""

import pytest
from gnuradio.specsense.core.level_table import ANTENNA_FACTORS, OFFSETS, read_level_table
from gnuradio.specsense.core.level_table_edit import add_level
from gnuradio.specsense.core.levels import LevelRow

ROWS = [LevelRow(100e6, 29.7, -61.5), LevelRow(433.92e6, 29.7, -58.25)]
TABLES = {
    "ours": b"frequency_hz,gain_db,offset_db\r\n100000000,29.7,-61.5\r\n433920000,29.7,-58.25\r\n",
    "typed": b"# roof\nFreq, Gain, Level offset\n\n100M, 29.7 dB, -61.5 dB\n433.92 MHz, 29.7, -58.25",
    "german": "Pegel für Dongle 2;;;\r\nOffset (dB);Gain (dB);Frequency (MHz);Note\r\n"
    "-61,5;29,7;100;grün\r\n-58,25;29,7;433,92;\r\n;;;\r\n".encode("cp1252"),
    "unicode": "Frequency\tRX gain\tOffset\nkHz\tdB\tdB\n100000\t29.7\t−61.5\n433920\t29.7\t−58.25\n".encode(
        "utf-16"
    ),
    "quoted": b'\xef\xbb\xbf"Tuned freq (Hz)","LNA gain","OffsetdB"\n'
    b'"100,000,000","29.7","-61.5"\n4.3392E+08,29.7,-58.25\n',
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "levels.csv"


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_read_and_added_to_in_its_own_style(name, path):
    path.write_bytes(TABLES[name])
    before = read_level_table(path, OFFSETS)
    assert before.levels == ROWS
    new = LevelRow(14.175e6, 20.0, -50.12)
    add_level(path, new, replaces=False)
    after = read_level_table(path, OFFSETS)
    assert after.levels == [*ROWS, new] and after.text.startswith(before.text)


def test_a_row_is_replaced_only_when_asked_and_keeps_its_note(path):
    path.write_bytes(TABLES["german"])
    with pytest.raises(ValueError, match=r"line 3.*--overwrite"):
        add_level(path, LevelRow(100e6, 29.7, -60.5), replaces=False)
    assert path.read_bytes() == TABLES["german"]
    add_level(path, LevelRow(100e6, 29.7, -60.5), replaces=True)
    assert path.read_text("utf-8-sig").splitlines()[2:4] == ["-60,5;29,7;100;grün", "-58,25;29,7;433,92;"]


def test_a_table_with_no_column_for_the_gain_takes_no_row_that_has_one(path):
    path.write_text("MHz,offset\n100,-60\n")
    with pytest.raises(ValueError, match="no column for the gain"):
        add_level(path, ROWS[1], replaces=True)


def test_a_table_with_gains_takes_no_row_without_one(path):
    path.write_bytes(TABLES["ours"])
    with pytest.raises(ValueError, match="--recorded-gain"):
        add_level(path, LevelRow(200e6, None, -60), replaces=True)


def test_the_gain_in_a_makers_table_is_the_antennas(path):
    path.write_text(
        "Model 12 antenna factor\nFrequency (MHz),Gain (dBi),AF (dB/m)\n100,-1.2,11.4\n200,2,14.2\n"
    )
    assert read_level_table(path, ANTENNA_FACTORS).levels == [(100e6, None, 11.4), (200e6, None, 14.2)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("100M,30,-60\n", "no header row"),
        ("frequency,offset\n", "no rows"),
        ("frequency,offset\n100,-60\n200,-61\n", "line 2.*has no unit"),
        ("MHz,offset\n100,-60,5\n", "line 2.*more fields"),
        ("MHz,offset\n100,\n", "line 2.*'offset' is empty"),
        ("MHz,offset\n,-60\n", "line 2.*'MHz' is empty"),
        ("MHz,offset\n100,#REF!\n", "line 2.*not a level"),
        ("MHz,offset\n100,nan\n", "line 2.*not a level"),
        ("MHz,offset\n100,433920\n", "line 2.*not a plausible level"),
        ("MHz,offset\n100,-60\n100,-61\n", "line 3: line 2 has another level"),
        ("MHz,gain,offset\n100,20,-60\n200,,-61\n", "line 3.*fill in every gain"),
        ("Taajuus,offset\n100M,-60\n", "column 1: give that column the heading frequency"),
    ],
)
def test_what_is_unclear_is_refused_by_its_line(text, cause, path):
    path.write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_level_table(path, OFFSETS)
