import os

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense.core.records import record_of
from gnuradio.specsense.outputs.display.history import History
from live_support import FAST_SIM

from support import FRAME, band_signal, cli, noise, sense


@pytest.fixture(scope="module")
def records():
    iq = noise(40 * FRAME)
    iq[30 * FRAME :] += band_signal(10 * FRAME, 12, 20)
    return sense(iq, center_freq=100e6, pfa=1e-7, spectrum_bins=256)


def test_a_burst_of_one_frame_stays_in_a_long_waterfall(records):
    history = History(history_s=60, duty_window_s=1e9)
    for record in [*records[:31], records[0] | {"elapsed_s": records[31]["elapsed_s"]}]:
        history(record_of(record))
    picture = history.take_picture()
    assert np.flatnonzero(picture.waterfall_busy.any(axis=0))[[0, -1]].tolist() == [768, 831]
    assert picture.duty_cycle[12] == pytest.approx(1 / 32)
    assert history.take_picture() is None


@pytest.mark.parametrize("with_spectrum", [True, False])
def test_a_busy_band_is_drawn_orange_at_its_frequency(qt, records, with_spectrum):
    display = specsense.occupancy_display("<b>Roof", history=0.3)
    display.widget.resize(800, 500)
    display.widget.show()
    for record in records:
        display.records(
            record_of({key: record[key] for key in record if with_spectrum or key != "spectrum_db"})
        )
    display.widget.redraw()
    qt.processEvents()
    image = display.widget.grab().toImage()
    display.widget.close()
    pixels = np.frombuffer(image.bits().asstring(image.byteCount()), np.uint8).reshape(image.height(), -1, 4)
    columns = np.nonzero(pixels[60:, :, 2].astype(int) - pixels[60:, :, 0] > 100)[1]
    assert len(columns) > 500 and columns.min() > 0.7 * 800 and columns.max() < 0.85 * 800
    assert "&lt;b&gt;Roof" in display.widget.status.text and "1 busy" in display.widget.status.text


def test_the_command_opens_the_window(qt):
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    done = cli("live", "--device", FAST_SIM, "--gui", "--duration", "5", env=environment)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
