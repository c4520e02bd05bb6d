// SPDX-License-Identifier: GPL-3.0-or-later
#include "support.h"
#include <gnuradio/io_signature.h>
#include <gnuradio/specsense/features.h>
#include <gnuradio/specsense/slices.h>

namespace gr::specsense
{
namespace
{

constexpr int FLOAT_BYTES = sizeof(float), HEADER_BYTES = sizeof(frame_header);

class features_impl : public features
{
public:
    explicit features_impl(std::unique_ptr<feature_extractor> extractor)
        : gr::sync_block("specsense_features",
                         io_signature::makev(2,
                                             3,
                                             {FLOAT_BYTES * extractor->fft_size(),
                                              HEADER_BYTES,
                                              slices_bytes(extractor->fft_size())}),
                         io_signature::makev(4,
                                             4,
                                             {FLOAT_BYTES * extractor->fft_size() *
                                                  extractor->plane_count(),
                                              FLOAT_BYTES * CONTEXT_SIZE,
                                              FLOAT_BYTES * extractor->fft_size(),
                                              HEADER_BYTES})),
          d_extractor(std::move(extractor))
    {
        reserve_frames(*this, 4, d_extractor->fft_size());
    }

    void add_looks(const std::vector<look>& looks) override
    {
        d_extractor->add_looks(looks);
    }

    int work(int frames,
             gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override
    {
        const size_t bins = d_extractor->fft_size();
        auto* headers = static_cast<frame_header*>(outputs[3]);
        std::copy_n(static_cast<const frame_header*>(inputs[1]), frames, headers);
        const auto* slices =
            inputs.size() > 2 ? static_cast<const float*>(inputs[2]) : nullptr;
        for (int f = 0; f < frames; f++)
            d_extractor->process(
                static_cast<const float*>(inputs[0]) + f * bins,
                slices ? slices + f * bins * SLICE_VALUES_PER_BIN : nullptr,
                headers[f],
                static_cast<float*>(outputs[0]) + f * bins * d_extractor->plane_count(),
                static_cast<float*>(outputs[1]) + f * CONTEXT_SIZE,
                static_cast<float*>(outputs[2]) + f * bins);
        return frames;
    }

private:
    const std::unique_ptr<feature_extractor> d_extractor;
};

} // namespace

features::sptr features::make(int fft_size,
                              const std::vector<std::string>& planes,
                              bool fixed_gain,
                              std::optional<receiver_baseline> baseline)
{
    return gnuradio::make_block_sptr<features_impl>(
        std::make_unique<feature_extractor>(fft_size, planes, fixed_gain, baseline));
}

} // namespace gr::specsense
