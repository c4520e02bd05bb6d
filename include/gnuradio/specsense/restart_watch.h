// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/basic_block.h>
#include <gnuradio/specsense/api.h>

#include <optional>

namespace gr::specsense
{

/*!
 * \brief Keeps a block's count of samples equal to that of the sensor beside it.
 *
 * A restart drops the samples that wait in a buffer, and each reader of it loses another
 * number of them.
 */
class SPECSENSE_API restart_watch
{
public:
    /*!
     * For the block's `start`. Gives how many more samples the sensor had read when their
     * buffer was dropped: 0 if none was, and nothing if no one sensor read that buffer.
     */
    std::optional<int64_t> sensor_lead(const gr::basic_block_sptr& block);

private:
    gr::buffer_reader_sptr d_own, d_sensor;
};

} // namespace gr::specsense
