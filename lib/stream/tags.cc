// SPDX-License-Identifier: GPL-3.0-or-later
#include "tags.h"

namespace gr::specsense
{
namespace
{

constexpr double LATEST_TIME_S = 1e11; // The year 5138

std::optional<double> number(const pmt::pmt_t& value)
{
    if (pmt::is_uint64(value))
        return pmt::to_uint64(value);
    if ((pmt::is_real(value) || pmt::is_integer(value)) &&
        std::isfinite(pmt::to_double(value)))
        return pmt::to_double(value);
    return std::nullopt;
}

std::optional<double> positive(std::optional<double> value)
{
    return value > 0.0 ? value : std::nullopt;
}

//! Looks a key up in a dict, or in a single (key . value) pair.
std::optional<double> entry(const pmt::pmt_t& message, const char* name)
{
    const auto key = pmt::intern(name);
    if (pmt::is_pair(message) && pmt::eq(pmt::car(message), key))
        return number(pmt::cdr(message));
    for (auto rest = message; pmt::is_pair(rest); rest = pmt::cdr(rest))
        if (pmt::is_pair(pmt::car(rest)) && pmt::eq(pmt::caar(rest), key))
            return number(pmt::cdar(rest));
    return std::nullopt;
}

std::optional<precise_seconds> time_of(const pmt::pmt_t& value)
{
    if (!pmt::is_tuple(value) || pmt::length(value) != 2)
        return std::nullopt;
    const auto whole = number(pmt::tuple_ref(value, 0));
    const auto fraction = number(pmt::tuple_ref(value, 1));
    if (!whole || !fraction || std::abs(*whole + *fraction) > LATEST_TIME_S)
        return std::nullopt;
    return precise_seconds(*whole) + *fraction;
}

} // namespace

void sample_tags::read(const tag_t& tag)
{
    const auto key = pmt::is_symbol(tag.key) ? pmt::symbol_to_string(tag.key) : "";
    if (key == "rx_freq")
        tuning.center_hz = number(tag.value);
    else if (key == "rx_rate")
        tuning.rate_hz = positive(number(tag.value));
    else if (key == "rx_gain")
        tuning.gain_db = number(tag.value);
    else if (key == "rx_time")
        time_s = time_of(tag.value);
    else if (key == "specsense_settling")
        settling = pmt::is_true(tag.value);
    else if (key == "specsense_usable_hz")
        usable_hz = positive(number(tag.value));
    else if (key == "specsense_hop")
        hop = {int(entry(tag.value, "hop").value_or(-1)),
               uint32_t(entry(tag.value, "sweep").value_or(0)),
               entry(tag.value, "width_hz").value_or(0)};
}

tuning_change read_command(const pmt::pmt_t& message)
{
    return {
        entry(message, "freq"), positive(entry(message, "rate")), entry(message, "gain")};
}

} // namespace gr::specsense
