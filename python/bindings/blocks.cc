// SPDX-License-Identifier: GPL-3.0-or-later
#include "bindings.h"
#include "records.h"
#include <gnuradio/specsense/decide.h>
#include <gnuradio/specsense/features.h>
#include <gnuradio/specsense/psd.h>

using namespace gr::specsense;

void bind_blocks(py::module& module)
{
    py::class_<psd, gr::block, gr::basic_block, psd::sptr>(
        module, "psd", "Streaming Welch power spectral density, in power per Hz.")
        .def(py::init(&psd::make),
             "samp_rate"_a,
             "center_freq"_a = 0.0,
             "fft_size"_a = 1024,
             "integration"_a = 0.01,
             "averages"_a = 0,
             "window"_a = "hann",
             "overlap"_a = 0.5,
             "format"_a = "cf32",
             "settling"_a = 0.05,
             "follow_tags"_a = true,
             "live"_a = false,
             "correct"_a = false)
        .def("set_center_freq", &psd::set_center_freq, "center_freq"_a)
        .def("set_samp_rate", &psd::set_samp_rate, "samp_rate"_a)
        .def("set_gain", &psd::set_gain, "gain_db"_a)
        .def("set_usable_share", &psd::set_usable_share, "usable_share"_a)
        .def("frame_samples", &psd::frame_samples);

    py::class_<features, gr::sync_block, gr::block, gr::basic_block, features::sptr>(
        module, "features_block")
        .def(py::init(&features::make),
             "fft_size"_a,
             "planes"_a,
             "fixed_gain"_a = false,
             "baseline"_a = py::none())
        .def("add_looks", &features::add_looks, "looks"_a);

    py::class_<level_curve>(module, "LevelCurve", "A level in dB against frequency.")
        .def(py::init<std::vector<double>, std::vector<double>, double>(),
             "hz"_a,
             "db"_a,
             "gain_db"_a = NAN);

    py::class_<level_scale>(
        module, "LevelScale", "Turns dBFS into dBm and field strength.")
        .def(py::init<std::vector<level_curve>, std::optional<level_curve>>(),
             "offsets"_a,
             "antenna_factor"_a = py::none())
        .def_readonly_static("SAME_GAIN_DB", &level_scale::SAME_GAIN_DB)
        .def("gives_dbm", &level_scale::gives_dbm)
        .def("gives_field", &level_scale::gives_field)
        .def("set_gain", &level_scale::set_gain, "gain_db"_a)
        .def("to_dbm", py::vectorize(&level_scale::to_dbm), "frequency_hz"_a)
        .def("to_field", py::vectorize(&level_scale::to_field), "frequency_hz"_a);

    py::class_<decide, gr::sync_block, gr::block, gr::basic_block, decide::sptr>(
        module, "decide_block")
        .def(py::init(&decide::make),
             "fft_size"_a,
             "plan"_a,
             "calibration"_a,
             "pfa"_a = 1e-3,
             "on_hold"_a = 0.0,
             "off_hold"_a = 0.0,
             "spectrum_bins"_a = 0,
             "live"_a = false,
             "stall_limit"_a = 30.0,
             "false_signal_interval"_a = 600.0,
             "levels"_a = level_scale(),
             "recorded_gain"_a = py::none())
        .def("set_pfa", &decide::set_pfa, "pfa"_a)
        .def("set_hold", &decide::set_hold, "on_hold"_a, "off_hold"_a)
        .def(
            "set_run",
            [](decide& block, const py::dict& run) {
                block.set_run(pmt_from_python(run));
            },
            "run"_a,
            "Says how the records are made. The next message carries it as `run`.")
        .def(
            "last_signals",
            [](decide& block) { return python_from_pmt(block.last_signals()); },
            "The signals that the end of the stream ended, which no frame carries.")
        .def("dropped_frames", &decide::dropped_frames)
        .def_property_readonly("error", [](const decide& block) {
            const auto error = error_of(block);
            return block.refused_gain() && !error.is_none()
                       ? py::handle(PyExc_ValueError)(py::str(error))
                       : error;
        });
}
