"""A sensor gives dBm and field strength where it was told the offset, and nowhere else."""

import numpy as np
import pytest
from gnuradio.specsense.core.levels import calibrated, level_scale
from gnuradio.specsense.core.records import record_of
from msgspec.structs import replace

from support import FRAME, RATE, column, keyed, noise, sense, tag, tone

CENTER_HZ, BAND = 100e6, 9
FRAMES = 24
# A carrier of -20 dBFS, which goes off before the end.
IQ = 0.003 * noise(FRAMES * FRAME) + tone(FRAMES * FRAME, 0.09375, 0.1) * keyed(
    FRAMES * FRAME, [(4 * FRAME, 16 * FRAME)]
)


def table(tmp_path, text, name="levels.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def signals_in(records):
    return [each for record in records for each in record.get("signals", ())]


def test_one_offset_and_one_antenna_factor():
    records = sense(IQ, center_freq=CENTER_HZ, level_offset="-31.5 dB", antenna_factor=12, spectrum_bins=16)
    assert records[8]["power_db"][BAND] == pytest.approx(-20, abs=0.05)
    assert records[8]["power_dbm"][BAND] == pytest.approx(-51.5, abs=0.05)
    assert records[8]["spectrum_dbm"][BAND] == pytest.approx(-51.5, abs=0.05)
    volts_per_m = np.sqrt(10 ** (-51.5 / 10) * 1e-3 * 50) * 10 ** (12 / 20)
    assert records[8]["field_dbuv_m"][BAND] == pytest.approx(20 * np.log10(volts_per_m * 1e6), abs=0.05)
    last = signals_in(records)[-1]
    assert last["power_dbm"] == pytest.approx(-51.5, abs=0.2)
    assert last["field_dbuv_m"] == pytest.approx(20 * np.log10(volts_per_m * 1e6), abs=0.2)


def test_without_an_offset_there_is_no_key_and_zero_is_an_offset():
    plain, zero = sense(IQ), sense(IQ, level_offset=0)
    assert not {"power_dbm", "field_dbuv_m"} & (plain[8].keys() | signals_in(plain)[0].keys())
    np.testing.assert_array_equal(zero[8]["power_dbm"], plain[8]["power_db"])


def test_a_table_is_interpolated_and_reaches_two_per_cent_beyond_its_ends(tmp_path):
    scale = level_scale(table(tmp_path, "MHz,offset\n200,-20\n100,-30\n"))
    scale.set_gain(np.nan)
    found = scale.to_dbm(np.array([97.9, 98.1, 100, 125, 200, 203.9, 204.1]) * 1e6)
    np.testing.assert_allclose(found, [np.nan, -30, -30, -27.5, -20, -20, np.nan])


def test_bands_and_signals_outside_a_table_have_no_level(tmp_path):
    records = sense(IQ, center_freq=CENTER_HZ, level_offset=table(tmp_path, "MHz,offset\n98.04,-30\n"))
    np.testing.assert_array_equal(np.isnan(records[8]["power_dbm"]), np.arange(16) >= 8)
    assert signals_in(records) and not any("power_dbm" in each for each in signals_in(records))


@pytest.mark.parametrize(("by_table", "later_dbm"), [(True, -60), (False, np.nan)])
def test_a_change_of_gain_changes_the_offset_and_ends_each_signal(tmp_path, by_table, later_dbm):
    """One number was right for the first gain, so it is wrong for any other."""
    iq = (0.003 * noise(len(IQ)) + tone(len(IQ), 0.09375, 0.1)) * np.repeat([1, 10**0.5], len(IQ) // 2)
    tags = [tag(0, "rx_gain", 19.7), tag(len(iq) // 2, "rx_gain", 29.7)]
    offset = table(tmp_path, "gain,offset\n19.7,-40\n29.7,-50\n") if by_table else -40
    records = sense(iq, tags, level_offset=offset, settling=0)
    np.testing.assert_allclose(column(records, "power_dbm")[[8, 20], BAND], [-60, later_dbm], atol=0.05)
    ended = next(each for each in signals_in(records) if each["phase"] == "end")
    assert (ended["gain_db"], ended["power_dbm"]) == (19.7, pytest.approx(-60, abs=0.1))
    later = signals_in(records)[-1]
    assert later["gain_db"] == 29.7 and later["id"] != ended["id"]
    np.testing.assert_allclose(later.get("power_dbm", np.nan), later_dbm, atol=0.1)


def test_a_recorded_gain_picks_the_rows_and_is_stated(tmp_path):
    records = sense(IQ, level_offset=table(tmp_path, "gain,offset\n20,-40\n30,-50\n"), recorded_gain=30)
    assert (records[8]["gain_db"], records[8]["power_dbm"][BAND]) == (30, pytest.approx(-70, abs=0.05))


def test_an_antenna_factor_needs_an_offset():
    with pytest.raises(ValueError, match="give a level offset too"):
        sense(IQ, antenna_factor=10)


def test_a_record_that_is_calibrated_afterwards_gets_the_same_levels(tmp_path):
    offsets = table(tmp_path, "MHz,offset\n99.9,-30\n100.2,-20\n")
    factors = table(tmp_path, "MHz,AF\n90,5\n110,25\n", "antenna.csv")
    options = {"center_freq": CENTER_HZ, "samp_rate": RATE, "spectrum_bins": 32}
    plain, direct = sense(IQ, **options), sense(IQ, level_offset=offsets, antenna_factor=factors, **options)
    scale = level_scale(offsets, factors)
    assert signals_in(direct)
    for one, other in zip(map(record_of, plain), map(record_of, direct), strict=True):
        one = calibrated(one, scale)
        for key in ("power_dbm", "field_dbuv_m", "spectrum_dbm"):
            np.testing.assert_allclose(getattr(one, key), getattr(other, key), atol=1e-4)
        for signal, same in zip(one.signals or (), other.signals or (), strict=True):
            levels = {key: pytest.approx(getattr(signal, key)) for key in ("power_dbm", "field_dbuv_m")}
            assert replace(signal, **levels) == same
