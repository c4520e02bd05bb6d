// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <pmt/pmt.h>

#include <vector>

// Interns once, and prepends without the search that pmt::dict_add makes.
#define ADD(dict, name, value)                                                           \
    do {                                                                                 \
        static const pmt::pmt_t key = pmt::intern(name);                                 \
        dict = pmt::acons(key, value, dict);                                             \
    } while (false)

namespace gr::specsense
{

inline pmt::pmt_t vector_of(const std::vector<pmt::pmt_t>& items)
{
    auto vector = pmt::make_vector(items.size(), pmt::PMT_NIL);
    for (size_t i = 0; i < items.size(); i++)
        pmt::vector_set(vector, i, items[i]);
    return vector;
}

} // namespace gr::specsense
