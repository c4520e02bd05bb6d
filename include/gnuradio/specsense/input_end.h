// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/basic_block.h>
#include <gnuradio/specsense/api.h>

namespace gr::specsense
{

//! For a running block that holds samples back: whether it has taken its last one.
SPECSENSE_API bool input_has_ended(const gr::basic_block_sptr& block);

} // namespace gr::specsense
