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
        .def("frame_samples", &psd::frame_samples);

    py::class_<features, gr::sync_block, gr::block, gr::basic_block, features::sptr>(
        module, "features_block")
        .def(py::init(&features::make),
             "fft_size"_a,
             "planes"_a,
             "fixed_gain"_a = false,
             "baseline"_a = py::none());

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
             "false_signal_interval"_a = 600.0)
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
        .def_property_readonly("error", &error_of<decide>);
}
