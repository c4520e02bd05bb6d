// SPDX-License-Identifier: GPL-3.0-or-later
// The parts of the narrowband detector that run for every frame.
#include "records.h"
#include <gnuradio/specsense/channel_frames.h>

using namespace gr::specsense;

namespace
{

template <typename T>
using array = py::array_t<T, py::array::c_style | py::array::forcecast>;

py::array_t<gr_complex> filter_frames(const array<gr_complex>& frames,
                                      const std::vector<float>& taps)
{
    if (frames.ndim() != 2 || taps.empty() || size_t(frames.shape(1)) < taps.size())
        throw py::value_error(
            "frames must be shaped [frames, as many samples as taps or more]");
    const py::ssize_t length = frames.shape(1) - taps.size() + 1;
    py::array_t<gr_complex> windows({frames.shape(0), length});
    const gr_complex* in = frames.data();
    gr_complex* out = windows.mutable_data();
    for (py::ssize_t f = 0; f < frames.shape(0); f++)
        filter_frame(in + f * frames.shape(1), taps, out + f * length, length);
    return windows;
}

py::array_t<bool> take(channel_frames& frames,
                       stream_follower& stream,
                       uint64_t start,
                       const array<gr_complex>& samples)
{
    const auto& headers = frames.take(
        stream, start, samples.data(), samples.size() / frames.frame_samples());
    py::array_t<bool> observed(headers.size());
    std::transform(headers.begin(),
                   headers.end(),
                   observed.mutable_data(),
                   [](const frame_header& header) { return !header.flags; });
    return observed;
}

void publish(channel_frames& frames,
             const gr::basic_block_sptr& sender,
             const pmt::pmt_t& port,
             const array<uint8_t>& states,
             const array<float>& measures)
{
    if (measures.size() != 3 * states.size())
        throw py::value_error("each frame needs a probability, a power and an SNR");
    std::vector<channel_verdict> verdicts;
    const float* row = measures.data();
    for (py::ssize_t f = 0; f < states.size(); f++, row += 3)
        verdicts.push_back({states.data()[f], row[0], row[1], row[2]});
    const py::gil_scoped_release unlocked;
    unless_interrupted([&] { frames.publish(*sender, port, verdicts); });
}

} // namespace

void bind_narrowband(py::module& module)
{
    module.def("filter_frames",
               &filter_frames,
               "frames"_a,
               "taps"_a,
               "Each row's correlation with the taps, where they lie wholly within it.");
    py::class_<channel_frames>(module, "ChannelFrames")
        .def(py::init<double, int, bool>(), "bandwidth_hz"_a, "frame_samples"_a, "live"_a)
        .def("take",
             &take,
             "stream"_a,
             "sample_start"_a,
             "samples"_a,
             "Begins a batch, and tells which of its frames can be judged.")
        .def("publish",
             &publish,
             "sender"_a,
             "port"_a,
             "states"_a,
             "measures"_a,
             "Sends the batch. A row of `measures` is probability, power_db and snr_db.")
        .def("set_run",
             [](channel_frames& frames, const py::dict& run) {
                 frames.set_run(pmt_from_python(run));
             })
        .def_property_readonly("dropped_frames", &channel_frames::dropped_frames);
}
