import os

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense.core.records import record_of
from gnuradio.specsense.outputs.display.history import History
from live_support import FAST_SIM
from picture_support import FLOOR_DB, air, signal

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


def pixels_of(widget):
    """By row, column and colour."""
    image = widget.grab().toImage()
    data = np.frombuffer(image.bits().asstring(image.byteCount()), np.uint8)
    return data.reshape(image.height(), -1, 4)[..., 2::-1].astype(int)


@pytest.mark.parametrize("with_spectrum", [True, False])
def test_a_busy_band_is_drawn_orange_at_its_frequency(qt, records, with_spectrum):
    from gnuradio.specsense.outputs.display.waterfall import SCALE_PIXELS

    display = specsense.occupancy_display("<b>Roof", history=0.3)
    display.widget.resize(800, 500)
    display.widget.show()
    for record in records:
        display.records(
            record_of({key: record[key] for key in record if with_spectrum or key != "spectrum_db"})
        )
    display.widget.redraw()
    qt.processEvents()
    pixels = pixels_of(display.widget)[:, : -SCALE_PIXELS - 10]
    display.widget.close()
    columns = np.nonzero(pixels[60:, :, 0] - pixels[60:, :, 2] > 60)[1]
    assert len(columns) > 2000 and columns.min() > 0.7 * 700 and columns.max() < 0.85 * 700
    assert "&lt;b&gt;Roof" in display.widget.status.text and "1 busy" in display.widget.status.text


def test_boxes_follow_their_signals_down_the_waterfall_and_off_it():
    history, pictures = History(history_s=2, duty_window_s=30), {}
    signals = [signal(1, 0.2, 0.3, 99.7e6, 99.8e6), signal(2, 0.9, 0.01, 100.1e6, 100.2e6, phase="begin")]
    for count, record in enumerate(air(300, signals), 1):
        history(record_of(record))
        pictures[count] = history.take_picture()
    expected = [[99.7e6, 99.8e6, 0.5, 0.8], [100.1e6, 100.2e6, 0, 0.1]]
    np.testing.assert_allclose(pictures[100].boxes, expected, atol=0.011, rtol=0)
    np.testing.assert_allclose(pictures[300].boxes, [[100.1e6, 100.2e6, 0, 2.1]], atol=0.011, rtol=0)


def test_a_retune_clears_the_boxes_and_the_peaks():
    history = History(history_s=2, duty_window_s=30)
    for record in air(60, [signal(1, 0.2, 0.3, 100.1e6, 100.2e6)], lambda index: 100e6 + 1e5 * (index >= 50)):
        history(record_of(record))
    picture = history.take_picture()
    assert not picture.signals and picture.peak_db.max() == FLOOR_DB


@pytest.fixture
def shown(qt):
    """A display in which one signal lay in the third quarter of the span, from 0.75 to 0.5 s ago."""
    display = specsense.occupancy_display(history=1)
    display.widget.resize(1000, 700)
    display.widget.show()
    for record in air(100, [signal(1, 0.25, 0.25, 100e6, 100.25e6)], names=["a", "b", "<i>c", "d"]):
        display.records(record_of(record))
    display.widget.redraw()
    qt.processEvents()
    yield display.widget
    display.widget.close()


def place_of(widget, row, x, y):
    """The pixel of a point in the plot of that row."""
    from PyQt5.QtCore import QPointF

    return widget.mapFromScene(widget.getItem(row, 0).vb.mapViewToScene(QPointF(x, y)))


def readout_at(widget, row, x, y):
    widget.scene().sigMouseMoved.emit(widget.mapToScene(place_of(widget, row, x, y)))
    return widget.readout.text


def test_a_signal_is_boxed_just_outside_its_edges(shown):
    rows, columns = np.nonzero(np.abs(pixels_of(shown)[60:] - (60, 255, 190)).max(axis=2) < 20)
    first, last = place_of(shown, 2, 100, 0.5), place_of(shown, 2, 100.25, 0.75)
    gaps = [
        first.x() - columns.min(),
        columns.max() - last.x(),
        first.y() - 60 - rows.min(),
        rows.max() + 60 - last.y(),
    ]
    assert all(1 <= gap <= 6 for gap in gaps), gaps
    assert "1 signal boxed" in shown.status.text


def test_the_cursor_reads_what_is_under_it(shown):
    on_signal = readout_at(shown, 2, 100.1, 0.6)
    assert all(
        part in on_signal for part in ("600 ms ago", "-60.0 dBFS", "100.125 MHz, 250 kHz wide, 250 ms")
    )
    assert float(on_signal.split()[0]) == pytest.approx(100.1, abs=0.002)
    beside = readout_at(shown, 2, 99.8, 0.6)
    assert "-90.0 dBFS" in beside and "signal" not in beside
    assert "&lt;i&gt;c free" in readout_at(shown, 3, 100.1, 50)


def test_peaks_are_held_until_a_double_click(shown):
    from PyQt5 import QtCore, QtTest

    assert "peak -60.0 dBFS" in readout_at(shown, 1, 100.1, -70)
    QtTest.QTest.mouseDClick(shown.viewport(), QtCore.Qt.LeftButton)
    shown.redraw()
    assert "peak -90.0 dBFS" in readout_at(shown, 1, 100.1, -70)


def test_the_colour_scale_gives_a_level_the_colour_that_the_waterfall_does(shown):
    from PyQt5.QtCore import QPointF

    pixels = pixels_of(shown)
    for level_db, at_mhz in ((-60, 100.1), (-90, 99.8)):
        drawn = place_of(shown, 2, at_mhz, 0.6)
        key = shown.mapFromScene(shown.getItem(2, 1).vb.mapViewToScene(QPointF(0.25, level_db)))
        np.testing.assert_allclose(pixels[key.y(), key.x()], pixels[drawn.y(), drawn.x()], atol=6)


@pytest.mark.parametrize("saved_size", [None, (500, 400)])
def test_a_window_like_companions_opens_large_unless_it_was_given_a_size(qt, saved_size):
    from PyQt5 import QtWidgets

    window, area, display = QtWidgets.QWidget(), QtWidgets.QScrollArea(), specsense.occupancy_display()
    QtWidgets.QVBoxLayout(window).addWidget(area)
    area.setWidgetResizable(True)
    area.setWidget(display.widget)
    if saved_size:
        window.resize(*saved_size)
    window.show()
    qt.processEvents()
    room = window.screen().availableGeometry()
    window.close()
    if saved_size:
        assert (window.width(), window.height()) == saved_size
    else:
        assert window.width() >= min(1100, 0.89 * room.width())
        assert window.height() >= min(720, 0.89 * room.height())


def test_the_command_opens_the_window(qt):
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    done = cli("live", "--device", FAST_SIM, "--gui", "--duration", "5", env=environment)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
