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
        estimator.finish(1, out.mutable_data(f), nullptr, header);
    }
    return out;
}

py::tuple measure(welch& estimator, dense<gr_complex> iq, int fft_count)
{
    if (fft_count < 1)
        throw py::value_error("a frame needs at least one FFT");
    const py::ssize_t length = estimator.frame_samples(fft_count),
                      frames = iq.size() / length;
    const py::ssize_t bins = estimator.fft_size();
    py::array_t<float> spectra({frames, bins}), distortion(frames);
    py::array_t<float> slices({frames, SLICE_VALUES_PER_BIN * bins});
    estimator.keep_slices(true);
    for (py::ssize_t f = 0; f < frames; f++) {
        frame_header header;
        estimator.start_frame(fft_count, f > 0);
        estimator.feed(iq.data() + f * length, length);
        estimator.finish(1, spectra.mutable_data(f), slices.mutable_data(f), header);
        distortion.mutable_at(f) = header.distortion_power;
    }
    return py::make_tuple(spectra, slices, distortion);
}

py::tuple extract(feature_extractor& extractor,
                  dense<float> spectra,
                  float averages,
                  const std::vector<py::ssize_t>& wanted,
                  std::optional<dense<float>> slices,
                  int fft_count,
                  std::optional<dense<float>> distortion,
                  double frame_s,
                  int hop)
{
    const py::ssize_t bins = extractor.fft_size(), count = wanted.size();
    if (spectra.ndim() != 2 || spectra.shape(1) != bins)
        throw py::value_error("spectra must be shaped [frames, fft_size]");
    if ((slices &&
         (slices->size() != SLICE_VALUES_PER_BIN * spectra.size() || fft_count < 1)) ||
        (distortion && distortion->size() != spectra.shape(0)))
        throw py::value_error("slices and distortion must be those of the same frames");
    py::array_t<float> planes({count, py::ssize_t(extractor.plane_count()), bins});
    py::array_t<float> context({count, py::ssize_t(CONTEXT_SIZE)}), floors({count, bins});
    py::list doubts;
    py::ssize_t done = 0;
    for (py::ssize_t f = 0; f < spectra.shape(0); f++) {
        frame_header header;
        header.sample_count = 1; // Only its length in seconds matters
        header.rate_hz = 1 / frame_s;
        header.elapsed_s = f * frame_s;
        header.averages = averages;
        header.fft_count = fft_count;
        header.hop = hop;
        header.corrected = true;
        header.has_boundary = f > 0;
        header.distortion_power = distortion ? distortion->data()[f] * header.rate_hz : 0;
        const float* rows =
            slices ? slices->data() + SLICE_VALUES_PER_BIN * bins * f : nullptr;
        if (done < count && wanted[done] == f) {
            extractor.process(spectra.data(f),
                              rows,
                              header,
                              planes.mutable_data(done),
                              context.mutable_data(done),
                              floors.mutable_data(done));
            doubts.append(header.doubt);
            done++;
        } else {
            extractor.process(spectra.data(f), rows, header, nullptr, nullptr, nullptr);
        }
    }
    if (done < count)
        throw py::value_error(
            "the wanted frames must ascend, and lie within the spectra");
    return py::make_tuple(planes, context, floors, doubts);
}

} // namespace

void bind_dsp(py::module& module)
{
    module.attr("MAX_FFT_SIZE") = MAX_FFT_SIZE;
    module.attr("MAX_BANDS") = MAX_BANDS;
    module.attr("CONTEXT_SIZE") = CONTEXT_SIZE;
    module.attr("CELL_BINS") = CELL_BINS;
    module.attr("SLICE_VALUES_PER_BIN") = SLICE_VALUES_PER_BIN;
    module.attr("HEADER_BYTES") = sizeof(frame_header);
    module.attr("PLANES") = py::tuple(py::cast(plane_names()));

    module.def(
        "slice_edges",
        [](int fft_count) {
            if (fft_count < 1)
                throw py::value_error("a frame needs at least one FFT");
            const slicing rows{fft_count};
            std::vector<int> edges;
            for (int s = 0; s <= rows.count(); s++)
                edges.push_back(rows.first_fft(s));
            return edges;
        },
        "fft_count"_a,
        "The first FFT of each of a frame's slices, and then the count.");

    py::enum_<frame_doubt>(module, "Doubt")
        .value("none", frame_doubt::none)
        .value("floor_rise", frame_doubt::floor_rise)
        .value("gain_dip", frame_doubt::gain_dip)
        .value("overload", frame_doubt::overload)
        .value("impulses", frame_doubt::impulses);

    py::enum_<sensing_mode>(module, "Mode")
        .value("estimated", sensing_mode::estimated)
        .value("fixed_gain", sensing_mode::fixed_gain)
        .value("baseline", sensing_mode::baseline)
        .value("sweep", sensing_mode::sweep);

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
        .def_readonly("gain_db", &frame_header::gain_db)
        .def_readonly("sweep", &frame_header::sweep)
        .def_readonly("flags", &frame_header::flags)
        .def_readonly("averages", &frame_header::averages)
        .def_readonly("clipped_fraction", &frame_header::clipped_fraction);

    py::class_<welch>(module, "Welch", "The psd block's estimator, for arrays.")
        .def(py::init([](int fft_size,
                         const std::string& window,
                         double overlap,
                         bool correct) {
                 return std::make_unique<welch>(
                     fft_size, window, overlap, sample_format::cf32, correct);
             }),
             "fft_size"_a,
             "window"_a = "hann",
             "overlap"_a = 0.5,
             "correct"_a = false)
        .def("frame_samples", &welch::frame_samples, "fft_count"_a)
        .def("fft_count_for", &welch::fft_count_for, "samples"_a)
        .def("effective_averages", &welch::effective_averages, "fft_count"_a)
        .def("spectra",
             &spectra,
             "iq"_a,
             "fft_count"_a,
             "[frames, bins], scaled so that the mean over bins is the mean power.")
        .def("measure",
             &measure,
             "iq"_a,
             "fft_count"_a,
             "Those spectra, their slices, and the power that clipping may have made.");

    py::class_<receiver_baseline>(module, "ReceiverBaseline")
        .def(py::init<double,
                      double,
                      double,
                      std::vector<float>,
                      std::vector<float>,
                      std::vector<float>,
                      float>(),
             "rate_hz"_a,
             "center_hz"_a,
             "averages"_a,
             "floor"_a,
             "spurs"_a,
             "residual"_a,
             "gain_db"_a = NAN)
        .def("suits", &receiver_baseline::suits, "rate_hz"_a, "center_hz"_a);

    py::class_<look>(module, "Look")
        .def(py::init<double, double, double, float, float, std::vector<float>>(),
             "center_hz"_a,
             "rate_hz"_a,
             "width_hz"_a,
             "gain_db"_a,
             "averages"_a,
             "spectrum"_a)
        .def_readonly("spectrum", &look::spectrum);

    py::class_<feature_extractor>(
        module, "FeatureExtractor", "The features block, for arrays.")
        .def(py::init<int,
                      const std::vector<std::string>&,
                      bool,
                      std::optional<receiver_baseline>>(),
             "fft_size"_a,
             "planes"_a,
             "fixed_gain"_a = false,
             "baseline"_a = py::none())
        .def("extract",
             &extract,
             "spectra"_a,
             "averages"_a,
             "wanted"_a,
             "slices"_a = py::none(),
             "fft_count"_a = 0,
             "distortion"_a = py::none(),
             "frame_s"_a = 0.01,
             "hop"_a = -1,
             "Learns from every spectrum, and gives (planes, context, floors, doubts) of "
             "the wanted ones.");

    py::class_<score_scale>(module, "ScoreScale")
        .def("threshold", &score_scale::threshold, "pfa"_a)
        .def("evidence", py::vectorize(&score_scale::evidence), "score"_a)
        .def("probability", py::vectorize(&score_scale::probability), "score"_a);

    py::class_<calibration>(module, "Calibration")
        .def(py::init<const std::string&,
                      std::array<std::vector<double>, 4>,
                      const std::vector<double>&,
                      std::vector<double>,
                      std::vector<double>>(),
             "pooling"_a,
             "axes"_a,
             "rates"_a,
             "table"_a,
             "mode_margins"_a = std::vector<double>())
        .def("at",
             &calibration::at,
             "averages"_a,
             "depth"_a,
             "fft_size"_a,
             "width"_a,
             "mode"_a = sensing_mode::estimated);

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
