// SPDX-License-Identifier: GPL-3.0-or-later
// Stream time, for the blocks that are written in Python.
#include "bindings.h"
#include <gnuradio/specsense/stream_follower.h>

using namespace gr::specsense;

namespace
{

//! The part of a header that a stream_follower fills in.
struct stream_frame {
    frame_header header;
};

template <auto field>
auto get(const stream_frame& frame)
{
    return frame.header.*field;
}

std::optional<std::pair<uint64_t, double>> time_of(const stream_frame& frame)
{
    if (frame.header.clock == time_source::none)
        return std::nullopt;
    return std::pair(frame.header.utc_seconds, frame.header.utc_fraction_s);
}

std::optional<std::string> clock_of(const stream_frame& frame)
{
    if (frame.header.clock == time_source::none)
        return std::nullopt;
    return frame.header.clock == time_source::stream ? "stream" : "host";
}

std::optional<double> gain_of(const stream_frame& frame)
{
    if (std::isnan(frame.header.gain_db))
        return std::nullopt;
    // The header holds a float, in which 29.7 would read 29.70000076.
    return std::round(frame.header.gain_db * 1e4) / 1e4;
}

std::optional<std::string> reason_of(const stream_frame& frame)
{
    if (!frame.header.flags)
        return std::nullopt;
    return frame.header.flags & SETTLING ? "settling" : "cut_short";
}

stream_frame take_frame(stream_follower& stream, uint64_t start, uint64_t count)
{
    return {stream.take_frame(start, count)};
}

//! As `psd` would send them, for frames that follow one another from the one at `first`.
py::bytes spectrum_headers(uint64_t first,
                           const std::vector<float>& averages,
                           const std::vector<uint32_t>& stretches,
                           double center_hz,
                           double rate_hz,
                           uint64_t frame_samples,
                           int slices)
{
    if (stretches.size() != averages.size())
        throw py::value_error("each frame needs its averages and its stretch");
    std::vector<frame_header> headers(averages.size());
    for (size_t f = 0; f < headers.size(); f++) {
        auto& header = headers[f];
        header.sample_start = (first + f) * frame_samples;
        header.sample_count = frame_samples;
        header.elapsed_s = header.sample_start / rate_hz;
        header.center_hz = center_hz;
        header.rate_hz = rate_hz;
        header.sweep = stretches[f];
        header.averages = averages[f];
        header.fft_count = slices;
        header.corrected = true;
    }
    return {reinterpret_cast<const char*>(headers.data()),
            headers.size() * sizeof(frame_header)};
}

void bind_follower(py::module& module)
{
    py::class_<stream_frame>(
        module, "StreamFrame", "A frame's time and tuning, under a record's names.")
        .def_property_readonly("sample_start", get<&frame_header::sample_start>)
        .def_property_readonly("elapsed_s", get<&frame_header::elapsed_s>)
        .def_property_readonly("center_hz", get<&frame_header::center_hz>)
        .def_property_readonly("rate_hz", get<&frame_header::rate_hz>)
        .def_property_readonly("gaps", get<&frame_header::gap_count>)
        .def_property_readonly("time", time_of, "UTC as (seconds, fraction), or None.")
        .def_property_readonly("clock", clock_of, "'stream', 'host' or None.")
        .def_property_readonly("gain_db", gain_of, "None if nobody has told it.")
        .def_property_readonly(
            "unknown_reason", reason_of, "'settling', 'cut_short' or None.");

    py::class_<stream_follower>(
        module,
        "StreamFollower",
        "Follows tags, time and gaps as psd does, for frames of a fixed length and rate.")
        .def(py::init([](double rate_hz,
                         double center_hz,
                         int samples,
                         bool follow_tags,
                         bool follow_rate) {
                 return std::make_unique<stream_follower>(stream_settings{
                     rate_hz, center_hz, samples, 0, follow_tags, follow_rate});
             }),
             "rate_hz"_a,
             "center_hz"_a,
             "frame_samples"_a,
             "follow_tags"_a = true,
             "follow_rate"_a = false)
        .def(
            "request_center",
            [](stream_follower& stream, double hz) {
                stream.request({hz, {}, {}});
            },
            "center_hz"_a,
            "Retunes at the next arrival. Any thread may call it.")
        .def("start", &stream_follower::start, "A start after the first marks a gap.")
        .def("arrive",
             &stream_follower::arrive,
             "position"_a,
             "newest"_a,
             "tags"_a,
             "now"_a = py::none(),
             "Takes the range of samples that wait, their tags, and a HostTime if live.")
        .def("advance",
             &stream_follower::advance,
             "sample"_a,
             "Takes the tags up to that sample, and tells whether they break the stream.")
        .def("take_frame",
             &take_frame,
             "sample_start"_a,
             "sample_count"_a,
             "The next StreamFrame: the time of its start, and the tuning at its end.");
}

} // namespace

void bind_stream(py::module& module)
{
    py::class_<lag_meter>(
        module, "LagMeter", "Measures how far the reader of a stream lags the air.")
        .def(py::init<bool>(), "cautious"_a = false)
        .def("measure_s",
             &lag_meter::measure_s,
             "stream_s"_a,
             "host_s"_a,
             "keeping_up"_a,
             "The backlog, from the stream's time of its newest sample and the host's "
             "steady time. `keeping_up` is False while the reader has input waiting.");

    py::class_<host_time>(module, "HostTime", "The host's two clocks at one moment.")
        .def(py::init<precise_seconds, double>(), "utc_s"_a, "steady_s"_a)
        .def_static("now", &host_time::now, "Reads both clocks.");

    bind_follower(module);
    module.def("spectrum_headers",
               &spectrum_headers,
               "first"_a,
               "averages"_a,
               "stretches"_a,
               "center_hz"_a,
               "rate_hz"_a,
               "frame_samples"_a,
               "slices"_a,
               "Items of the header stream, for spectra that do not come from psd. No "
               "signal goes on from one stretch of frames into the next.");
}
