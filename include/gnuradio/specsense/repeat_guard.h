// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>
#include <gnuradio/sync_block.h>

namespace gr::specsense
{

/*!
 * \brief Replaces a transfer that a driver hands out for the second time with zeros.
 *
 * SoapyHackRF skips a slot of its ring if a transfer arrives while another is being read.
 * That slot is then read with what it held a whole ring ago, at whatever tuning. Zeros
 * keep the time, and make the frame unknown.
 */
class SPECSENSE_API repeat_guard : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<repeat_guard>;

    /*!
     * \param transfer_samples complex floats in each transfer, from the stream's start
     * \param ring_transfers how far back a repeat can come from
     */
    static sptr make(int transfer_samples, int ring_transfers);
};

} // namespace gr::specsense
