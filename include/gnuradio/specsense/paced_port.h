// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/basic_block.h>
#include <gnuradio/specsense/api.h>

namespace gr::specsense
{

//! Messages that may wait for one subscriber.
constexpr size_t MAX_BACKLOG = 256;

/*!
 * \brief Publishes a message without letting any subscriber's queue grow unbounded.
 *
 * Throws if a subscriber has ended, so that its failure ends the run.
 *
 * \param live pass over a subscriber that is far behind, in place of waiting for it
 * \param stall_limit_s throw if one takes nothing for this long; 0 waits for ever
 * \return whether every subscriber got the message
 */
SPECSENSE_API bool publish_paced(gr::basic_block& sender,
                                 const pmt::pmt_t& port,
                                 const pmt::pmt_t& message,
                                 bool live,
                                 double stall_limit_s);

} // namespace gr::specsense
