"""A receiver is often tuned to the very frequency of the packets that it is to find."""

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense import BUSY

from support import RATE, dongle, flat_signal, keyed, noise, shaped

COUNT = 1 << 19
CENTER_BANDS = slice(7, 9)


def busy_share(iq, tmp_path):
    """Of the two bands beside the centre, after the first ten frames."""
    (0.01 * dongle(iq)).astype(np.complex64).tofile(tmp_path / "air.cf32")
    source, records = specsense.open_recording(tmp_path / "air.cf32", rate_hz=RATE), []
    specsense.Pipeline(source, specsense.Settings(bands=16), [records.append]).run()
    return np.mean([(each.state[CENTER_BANDS] == BUSY).any() for each in records[10:]])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("width_share", "snr_db"), [(0.02, 8), (0.02, 12), (0.04, 8)])
def test_packets_in_every_frame_from_the_first_are_busy(tmp_path, width_share, snr_db, seed):
    spans = [(start, start + 4500) for start in range(1000, COUNT - 4500, 9000)]
    packets = keyed(COUNT, spans, 64) * flat_signal(COUNT, -width_share / 2, width_share / 2, snr_db, seed)
    assert busy_share(packets + noise(COUNT, 10 + seed), tmp_path) > 0.95


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("half_width_share", "peak_db"), [(0.001, 14), (0.004, 8), (0.012, 4)])
def test_a_hump_of_flicker_noise_is_not(tmp_path, half_width_share, peak_db, seed):
    iq = shaped(noise(COUNT, seed), lambda f: 1 + 10 ** (peak_db / 10) / (1 + (f / half_width_share) ** 2))
    assert busy_share(iq, tmp_path) < 0.05
