// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/specsense/psd.h>
#include <gnuradio/specsense/sensor_position.h>

#include <set>

namespace gr::specsense
{

std::optional<uint64_t> sensor_position(const basic_block_sptr& block)
{
    const auto samples = dynamic_cast<gr::block&>(*block).detail()->input(0)->buffer();
    std::set<uint64_t> positions;
    for (size_t i = 0; i < samples->nreaders(); i++)
        if (const auto sensor =
                std::dynamic_pointer_cast<psd>(samples->reader(i)->link()))
            positions.insert(sensor->samples_read());
    if (positions.size() != 1)
        return std::nullopt;
    return *positions.begin();
}

} // namespace gr::specsense
