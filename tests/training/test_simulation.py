import json
import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

from specsense_train import Emitter, Receiver, Scene, Spur, load_scene, simulate
from specsense_train.simulation.framing import Framing, estimator, measure
from specsense_train.simulation.physics import links_of
from specsense_train.simulation.random_scenes import random_scene
from specsense_train.simulation.rendering import blocks, render
from specsense_train.simulation.scene import DEMO_SCENE, rescaled
from specsense_train.simulation.spectra import Expected, draw, white_noise
from specsense_train.simulation.waveforms import MODULATIONS
from support import cli, noise


def scene_of(*emitters, seed=0, **receiver):
    return Scene(1e6, 0, 0.25, seed, Receiver(**{"noise_dbfs": 0} | receiver), list(emitters))


def drawn(scene, framing):
    links = links_of(scene)
    return draw(Expected(scene, links, framing), np.random.default_rng(0), range(framing.frames_in(scene)))


def density(scene):
    return estimator(1024).spectra(simulate(scene).iq, 15).mean(axis=0)


@pytest.mark.parametrize("modulation", MODULATIONS[:-1])
def test_a_signal_has_the_bandwidth_and_snr_that_were_asked_for(modulation):
    iq = simulate(scene_of(Emitter(modulation, 100e3, 50e3, 50, variant=1))).iq
    power, hz = np.abs(np.fft.fft(iq)) ** 2 / len(iq) ** 2, np.fft.fftfreq(len(iq), 1e-6)
    assert power[np.abs(hz - 100e3) <= 25e3].sum() / power.sum() == pytest.approx(0.99, abs=0.004)
    assert 10 * np.log10(power.sum() / 0.05) == pytest.approx(50, abs=0.5)


def test_the_receiver_has_the_faults_that_were_asked_for():
    faults = {
        "passband": 0.8,
        "converter_noise_db": -40,
        "dc_db": 30,
        "image_db": -30,
        "spurs": [Spur(-125e3, 20)],
    }
    db = 10 * np.log10(density(scene_of(Emitter("ofdm", 250e3, 50e3, 50), **faults)))
    assert db[[512, 384]] == pytest.approx([30, 20], abs=0.3)
    assert db[918:927].mean() == pytest.approx(-3, abs=0.3)
    assert db[760:776].mean() - db[248:264].mean() == pytest.approx(30, abs=0.5)


def test_the_converter_clips_and_quantises():
    values = simulate(scene_of(noise_dbfs=-3, bits=8)).iq.view(np.float32)
    assert len(np.unique(values)) == 256 and np.mean(np.abs(values) > 0.99) == pytest.approx(0.046, abs=0.005)


def test_path_loss_shadowing_and_aggregation():
    emitter = Emitter(
        "qpsk", 0, 1e4, 40, on_s=0.01, off_s=0.02, distance=10, path_loss_exponent=3, shadowing_db=4
    )
    scene = scene_of(*[replace(emitter, group=index % 2) for index in range(400)])
    links = links_of(scene)
    snr_db = [link.snr_db for link in links]
    assert (np.mean(snr_db), np.std(snr_db)) == pytest.approx((10, 4), abs=0.5)
    assert np.array_equal(links[1].bursts, links[3].bursts) and not np.array_equal(
        links[0].bursts, links[2].bursts
    )


def test_fading_keeps_the_mean_power():
    power = np.abs(simulate(scene_of(Emitter("msk", 0, 1e5, 50, doppler_hz=2000))).iq) ** 2 / 1e4
    assert power.mean() == pytest.approx(1, abs=0.15) and power.std() > 0.3


@pytest.mark.parametrize("modulation", ["ofdm", "gmsk", "carrier"])
def test_drawn_spectra_match_those_of_the_samples(modulation):
    scene = scene_of(
        Emitter(modulation, 1.5e5, 1e5, 10), passband=0.8, converter_noise_db=-10, ripple_db=1, dc_db=20
    )
    framing = Framing(1024, 15)
    found, expected = (
        each.spectra.mean(axis=0).reshape(32, -1).sum(1)
        for each in (drawn(scene, framing), measure(simulate(scene).iq, framing))
    )
    np.testing.assert_allclose(found, expected, rtol=0.12)


@pytest.mark.parametrize("fft_count", [4, 15, 120])
def test_drawn_slices_match_those_of_the_samples(fft_count):
    framing = Framing(256, fft_count)
    scene = scene_of(Emitter("ofdm", 2.5e5, 2e5, 10, on_s=0.004, off_s=0.007, periodic=True))
    found, expected = (
        each.slices.reshape(-1, 32, 32)[1:, : len(framing.row_weights)]
        for each in (drawn(scene, framing), measure(simulate(scene).iq, framing))
    )
    assert found[..., 2:12].std() == pytest.approx(expected[..., 2:12].std(), rel=0.06)
    assert np.corrcoef(found[..., 22:26].mean(2).ravel(), expected[..., 22:26].mean(2).ravel())[0, 1] > 0.85


def test_the_gain_dips_ducks_and_flutters_as_asked():
    def noise_db(*emitters, **faults):
        spectra = estimator(1024).spectra(simulate(scene_of(*emitters, **faults)).iq, 19)
        return 10 * np.log10(spectra[:, :400].mean(axis=1))  # Frames of about 10 ms

    dipped = noise_db(dip_db=20, dip_start_s=0.05, dip_stop_s=0.15, converter_noise_db=-10)
    assert dipped[[2, 10, 20]] == pytest.approx(10 * np.log10([1.1, 0.11, 1.1]), abs=0.3)
    ducked = noise_db(Emitter("fm", 2e5, 1e4, 40, start_s=0.05, stop_s=0.1), agc_db=12, agc_release_s=0.02)
    assert ducked[[2, 7, 22]] == pytest.approx([0, -12, 0], abs=0.3)
    assert np.ptp(noise_db(flutter_db=3, flutter_period_s=0.1)) == pytest.approx(3, abs=0.4)


def test_clicks_come_at_the_rate_that_was_asked_for():
    power = np.abs(simulate(scene_of(click_rate_hz=1000, click_db=40, click_samples=8)).iq) ** 2
    assert np.sum(power > 30) / 8 == pytest.approx(250, rel=0.15)


@pytest.mark.parametrize("fft_count", [1, 4, 15, 120])
def test_drawn_noise_matches_measured_noise(fft_count):
    framing = Framing(256, fft_count)
    strips = white_noise(np.random.default_rng(0), 500, framing)
    measured = estimator(256).spectra(noise(500 * framing.samples), fft_count)
    for width in (1, 16):
        means = [each.reshape(-1, width).mean(axis=1) - 1 for each in (strips, measured)]
        assert means[0].std() == pytest.approx(means[1].std(), rel=0.04)
        assert np.quantile(means[0], 0.99) == pytest.approx(np.quantile(means[1], 0.99), rel=0.08)


@given(
    st.integers(0, 10**6), st.sampled_from([64, 256, 1024]), st.sampled_from([1, 4, 15]), st.integers(1, 5)
)
def test_any_random_scene_renders_and_survives_its_file(tmp_path_factory, seed, fft_size, fft_count, frames):
    framing = Framing(fft_size, fft_count)
    scene = rescaled(random_scene(np.random.default_rng(seed), framing, frames), 2e6)
    path = tmp_path_factory.getbasetemp() / "scene.toml"
    path.write_text(scene.to_toml())
    assert load_scene(path) == scene
    assert np.isfinite(render(scene, links_of(scene))).all()
    assert all(
        np.isfinite(each).all() for each in (drawn(scene, framing).spectra, drawn(scene, framing).slices)
    )


@pytest.mark.parametrize("modulation", ["qpsk", "fm", "carrier"])
@pytest.mark.parametrize("width_hz", [300, 12e3, 90e3, 400e3])
def test_a_signal_does_not_depend_on_where_the_blocks_meet(modulation, width_hz):
    timing = {"on_s": 0.05, "off_s": 0.02, "ramp_s": 0.004}
    scene = scene_of(Emitter(modulation, 123_456.7, width_hz, 140, delay_spread_s=2e-6, **timing))
    first, second = (
        np.concatenate([*blocks(scene, links_of(scene), None, size)]) for size in (61_440, 9_984)
    )
    assert np.abs(first - second).max() < 1e-3 * np.abs(first).max()


def test_a_long_scene_leaves_a_stop_band_and_the_ground_beside_a_signal_clean():
    faults = {"passband": 0.6, "filter_order": 60, "converter_noise_db": -70}
    scene = replace(scene_of(Emitter("qpsk", 1e5, 5e4, 60, variant=2), **faults), duration_s=4)
    db = 10 * np.log10(estimator(1024).spectra(simulate(scene).iq, 7))
    assert db[:, :60].mean(axis=1).max() < -68 and db[:, 300:500].mean(axis=1).max() < 1


def test_a_long_signal_keeps_its_power_and_does_not_repeat():
    iq = simulate(replace(scene_of(Emitter("qpsk", 0, 4e5, 40)), duration_s=2)).iq
    assert np.mean(np.abs(iq.reshape(100, -1)) ** 2, axis=1) == pytest.approx(4e3, rel=0.05)
    likeness = np.abs(np.fft.ifft(np.abs(np.fft.fft(iq)) ** 2))
    assert likeness[100:-100].max() < 0.1 * likeness[0]


def test_saving_takes_no_more_memory_for_a_longer_scene(tmp_path):
    def peak_bytes(duration_s):
        tracemalloc.start()
        simulate(replace(load_scene(DEMO_SCENE), duration_s=duration_s)).save(tmp_path / "air")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(1)  # The waveforms are made once
    assert peak_bytes(4) < 1.2 * peak_bytes(1) < 30e6
    saved = np.fromfile(tmp_path / "air.sigmf-data", np.complex64)
    np.testing.assert_array_equal(saved, simulate(DEMO_SCENE).iq)


def test_the_command_writes_valid_sigmf_that_its_seed_fixes(tmp_path):
    for name, seed in [("a", 1), ("b.sigmf-meta", 1), ("c", 2)]:
        assert (
            cli("simulate", "--out", tmp_path / name, "--seed", seed, "--duration", "300ms").returncode == 0
        )
    a, b, c = (sigmf.fromfile(str(tmp_path / f"{name}.sigmf-meta")) for name in "abc")
    a.validate()
    assert np.array_equal(a.read_samples(), b.read_samples()) and not np.array_equal(a[:99], c[:99])
    (ofdm,) = (each for each in json.loads(a.dumps())["annotations"] if each["core:label"] == "ofdm")
    assert (ofdm["core:sample_start"], ofdm["core:freq_lower_edge"]) == (600_000, 434.17e6)
    assert cli("simulate", "--out", tmp_path / "a").returncode == 2


def test_no_waveform_depends_on_a_plan_that_fftw_chose_by_timing(tmp_path):
    program = (
        "from specsense_train.simulation.waveforms import *\n"
        "for name in set(MODULATIONS) - {CARRIER}: waveform(name, 0)\n"
        "rayleigh_fading()"
    )
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=os.environ | home, check=True)
    assert not list(tmp_path.rglob("*fftw*"))


def test_a_scene_saved_on_windows_is_the_same_scene(tmp_path):
    (tmp_path / "scene.toml").write_text(DEMO_SCENE.read_text(), "utf-8-sig", newline="\r\n")
    assert load_scene(tmp_path / "scene.toml") == load_scene(DEMO_SCENE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rate = 1", "rate_hz"),
        ("rate_hz = 'fast'", "frequency"),
        ("rate_hz = nan", "rate_hz"),
        ("duration_s = 1e6", "samples"),
        ("format_version = 2", "upgrade"),
        ("[[emitters]]\nmodulation = 'morse'", "qpsk"),
        ("[[emitters]]\nsnr_db = 'loud'", "snr_db"),
        ("[[emitters]]\nmodulation = 'fm'", "bandwidth_hz"),
        ("[[emitters]]\nmodulation = 'carrier'\noffset_hz = '434M'", "center_hz"),
        ("[receiver]\nbits = -3", "bits"),
        ("[receiver]\nwander_db = 1\nwander_time_s = 0", "wander_time_s"),
        ("[receiver", "line|end"),
    ],
)
def test_a_wrong_scene_is_refused_with_the_cause(text, cause, tmp_path):
    (tmp_path / "scene.toml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        simulate(tmp_path / "scene.toml").save(tmp_path / "air")
    assert [path.name for path in tmp_path.iterdir()] == ["scene.toml"]


def test_the_command_names_each_emitter_that_never_transmits(tmp_path):
    timings = ["start_s = 0.05\nstop_s = 0.02", "start_s = 0.05", "start_s = 3"]
    emitters = "".join(f"[[emitters]]\nbandwidth_hz = 1e4\n{each}\n" for each in timings)
    (tmp_path / "scene.toml").write_text(f"rate_hz = 1e5\ncenter_hz = 1e8\nduration_s = 0.1\n{emitters}")
    done = cli("simulate", "scene.toml", "--out", "air", cwd=tmp_path)
    assert done.returncode == 0 and "with 1 transmission" in done.stdout
    assert done.stderr.splitlines() == [
        "Emitter 1 never transmits: its start_s is not before its stop_s.",
        "Emitter 3 never transmits: its start_s is not before the end of the scene.",
    ]
