// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/basic_block.h>
#include <gnuradio/specsense/api.h>

#include <optional>

namespace gr::specsense
{

/*!
 * For a block's `start`: the number that the sensor beside it gives the next sample. It
 * is nothing if no sensor reads the same buffer, or if several do and disagree.
 *
 * A restart or an unlock drops the samples that wait in a buffer, and each reader of it
 * loses another number of them. So a block cannot keep in step by counting alone.
 */
SPECSENSE_API std::optional<uint64_t> sensor_position(const gr::basic_block_sptr& block);

} // namespace gr::specsense
