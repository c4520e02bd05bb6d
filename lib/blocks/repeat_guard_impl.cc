// SPDX-License-Identifier: GPL-3.0-or-later
#include "support.h"
#include <gnuradio/io_signature.h>
#include <gnuradio/specsense/repeat_guard.h>

#include <deque>
#include <string_view>

namespace gr::specsense
{
namespace
{

// So many do not recur by chance, even if the noise moves only one code in fifty.
constexpr int COMPARED_SAMPLES = 1024;

class repeat_guard_impl : public repeat_guard
{
public:
    repeat_guard_impl(int transfer_samples, int ring_transfers)
        : gr::sync_block("specsense_repeat_guard",
                         io_signature::make(1, 1, sizeof(gr_complex)),
                         io_signature::make(1, 1, sizeof(gr_complex))),
          d_transfer(transfer_samples), d_hashes(ring_transfers)
    {
        set_output_multiple(transfer_samples);
    }

    int work(int count,
             gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override
    {
        for (int first = 0; first < count; first += d_transfer) {
            const auto* in = static_cast<const gr_complex*>(inputs[0]) + first;
            auto* out = static_cast<gr_complex*>(outputs[0]) + first;
            const size_t hash = std::hash<std::string_view>()(
                {reinterpret_cast<const char*>(in), COMPARED_SAMPLES * sizeof *in});
            if (std::count(d_hashes.begin(), d_hashes.end(), hash))
                std::fill_n(out, d_transfer, 0);
            else
                std::copy_n(in, d_transfer, out);
            d_hashes.pop_front();
            d_hashes.push_back(hash);
        }
        return count;
    }

private:
    const int d_transfer;
    std::deque<size_t> d_hashes;
};

} // namespace

repeat_guard::sptr repeat_guard::make(int transfer_samples, int ring_transfers)
{
    require(transfer_samples >= COMPARED_SAMPLES && ring_transfers > 0,
            "a ring has transfers of at least {} samples",
            COMPARED_SAMPLES);
    return gnuradio::make_block_sptr<repeat_guard_impl>(transfer_samples, ring_transfers);
}

} // namespace gr::specsense
