// SPDX-License-Identifier: GPL-3.0-or-later
// The plain classes, so that training runs the very front end that sensing does.
#include "bindings.h"
#include <gnuradio/specsense/band_plan.h>
#include <gnuradio/specsense/calibration.h>
#include <gnuradio/specsense/feature_extractor.h>
#include <gnuradio/specsense/welch.h>

#include <cstring>

using namespace gr::specsense;

namespace
{

template <typename T>
using dense = py::array_t<T, py::array::c_style | py::array::forcecast>;

py::array_t<float> spectra(welch& estimator, dense<gr_complex> iq, int fft_count)
{
    if (fft_count < 1)
        throw py::value_error("a frame needs at least one FFT");
    const py::ssize_t length = estimator.frame_samples(fft_count),
                      frames = iq.size() / length;
    py::array_t<float> out({frames, py::ssize_t(estimator.fft_size())});
    for (py::ssize_t f = 0; f < frames; f++) {
        frame_header header;
        estimator.start_frame(fft_count);
        estimator.feed(iq.data() + f * length, length);
        estimator.finish(1, out.mutable_data(f), header);
    }
    return out;
}

py::tuple extract(feature_extractor& extractor,
                  dense<float> spectra,
                  float averages,
                  const std::vector<py::ssize_t>& wanted)
{
    const py::ssize_t bins = extractor.fft_size(), count = wanted.size();
    if (spectra.ndim() != 2 || spectra.shape(1) != bins)
        throw py::value_error("spectra must be shaped [frames, fft_size]");
    py::array_t<float> planes({count, py::ssize_t(extractor.plane_count()), bins});
    py::array_t<float> context({count, py::ssize_t(CONTEXT_SIZE)});
    std::vector<float> floor(bins);
    py::ssize_t done = 0;
    for (py::ssize_t f = 0; f < spectra.shape(0); f++) {
        frame_header header;
        header.rate_hz = 1;
        header.averages = averages;
        if (done < count && wanted[done] == f) {
            extractor.process(spectra.data(f),
                              header,
                              planes.mutable_data(done),
                              context.mutable_data(done),
                              floor.data());
            done++;
        } else {
            extractor.process(spectra.data(f), header, nullptr, nullptr, nullptr);
        }
    }
    if (done < count)
        throw py::value_error(
            "the wanted frames must ascend, and lie within the spectra");
    return py::make_tuple(planes, context);
}

} // namespace

void bind_dsp(py::module& module)
{
    module.attr("MAX_FFT_SIZE") = MAX_FFT_SIZE;
    module.attr("MAX_BANDS") = MAX_BANDS;
    module.attr("CONTEXT_SIZE") = CONTEXT_SIZE;
    module.attr("HEADER_BYTES") = sizeof(frame_header);
    module.attr("PLANES") = py::tuple(py::cast(plane_names()));

    py::class_<frame_header>(module, "FrameHeader")
        .def(py::init([](const std::string& item) {
                 frame_header header;
                 if (item.size() != sizeof header)
                     throw py::value_error("a header is one item of the header stream");
                 std::memcpy(&header, item.data(), sizeof header);
                 return header;
             }),
             "item"_a)
        .def_readonly("sample_start", &frame_header::sample_start)
        .def_readonly("sample_count", &frame_header::sample_count)
        .def_readonly("center_hz", &frame_header::center_hz)
        .def_readonly("rate_hz", &frame_header::rate_hz)
        .def_readonly("flags", &frame_header::flags)
        .def_readonly("averages", &frame_header::averages)
        .def_readonly("clipped_fraction", &frame_header::clipped_fraction);

    py::class_<welch>(module, "Welch", "The psd block's estimator, for arrays.")
        .def(py::init<int, const std::string&, double>(),
             "fft_size"_a,
             "window"_a = "hann",
             "overlap"_a = 0.5)
        .def("frame_samples", &welch::frame_samples, "fft_count"_a)
        .def("fft_count_for", &welch::fft_count_for, "samples"_a)
        .def("effective_averages", &welch::effective_averages, "fft_count"_a)
        .def("spectra",
             &spectra,
             "iq"_a,
             "fft_count"_a,
             "[frames, bins], scaled so that the mean over bins is the mean power.");

    py::class_<receiver_baseline>(module, "ReceiverBaseline")
        .def(py::init<double,
                      double,
                      double,
                      std::vector<float>,
                      std::vector<float>,
                      std::vector<float>>(),
             "rate_hz"_a,
             "center_hz"_a,
             "averages"_a,
             "floor"_a,
             "spurs"_a,
             "residual"_a)
        .def("suits", &receiver_baseline::suits, "rate_hz"_a, "center_hz"_a);

    py::class_<feature_extractor>(
        module, "FeatureExtractor", "The features block, for arrays.")
        .def(py::init<int, const std::vector<std::string>&, bool>(),
             "fft_size"_a,
             "planes"_a,
             "fixed_gain"_a = false)
        .def("extract",
             &extract,
             "spectra"_a,
             "averages"_a,
             "wanted"_a,
             "Learns from every spectrum, and gives (planes, context) of the wanted "
             "ones.");

    py::class_<score_scale>(module, "ScoreScale")
        .def("threshold", &score_scale::threshold, "pfa"_a)
        .def("evidence", py::vectorize(&score_scale::evidence), "score"_a)
        .def("probability", py::vectorize(&score_scale::probability), "score"_a);

    py::class_<calibration>(module, "Calibration")
        .def(py::init<const std::string&,
                      std::array<std::vector<double>, 4>,
                      const std::vector<double>&,
                      std::vector<double>>(),
             "pooling"_a,
             "axes"_a,
             "rates"_a,
             "table"_a)
        .def("at", &calibration::at, "averages"_a, "depth"_a, "fft_size"_a, "width"_a);

    py::class_<channel>(module, "Channel")
        .def(py::init<double, double, std::string>(),
             "low_hz"_a,
             "high_hz"_a,
             "name"_a = "")
        .def_readonly("low_hz", &channel::low_hz)
        .def_readonly("high_hz", &channel::high_hz)
        .def_readonly("name", &channel::name);

    py::class_<band_plan>(module, "BandPlan")
        .def(py::init<>())
        .def_readwrite("equal_bands", &band_plan::equal_bands)
        .def_readwrite("raster_width_hz", &band_plan::raster_width_hz)
        .def_readwrite("raster_anchor_hz", &band_plan::raster_anchor_hz)
        .def_readwrite("channels", &band_plan::channels)
        .def_readwrite("ignored_hz", &band_plan::ignored_hz)
        .def("bands_at", &band_plan::bands_at, "center_hz"_a, "rate_hz"_a);
}
