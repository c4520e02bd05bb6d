// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/specsense/psd.h>
#include <gnuradio/specsense/restart_watch.h>

namespace gr::specsense
{
namespace
{

buffer_reader_sptr sensor_reading(buffer& samples)
{
    std::vector<buffer_reader_sptr> found;
    for (size_t i = 0; i < samples.nreaders(); i++)
        if (const auto sensor = std::dynamic_pointer_cast<psd>(samples.reader(i)->link()))
            found.push_back(sensor->detail()->input(0));
    return found.size() == 1 ? found[0] : nullptr;
}

} // namespace

std::optional<int64_t> restart_watch::sensor_lead(const basic_block_sptr& block)
{
    const auto own = dynamic_cast<gr::block&>(*block).detail()->input(0);
    std::optional<int64_t> lead = 0;
    if (d_own && d_own != own) {
        lead.reset();
        if (d_sensor)
            lead = d_own->items_available() - d_sensor->items_available();
    }
    d_sensor.reset(); // First, since the sensor may have left the flowgraph
    d_own = own;
    d_sensor = sensor_reading(*own->buffer());
    return lead;
}

} // namespace gr::specsense
