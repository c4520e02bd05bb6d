// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "burst.h"

#include <optional>

namespace gr::specsense
{

/*!
 * Finds flashes: pulses of a slice or two that fill most of the span, as ADS-B and radar
 * send. In a frame's mean spectrum they are faint, and would tie all else together.
 */
class flash_finder
{
public:
    //! The view must have read that frame.
    std::vector<burst> find(frame_view& view, const frame_inputs& frame);
    //! Whether the last frame held flashes, or clicks that look like them.
    bool has_taken() const { return d_has_taken; }
    //! The last frame with its flashes taken out. It lasts until the next call.
    frame_inputs without_flashes(const frame_inputs& frame);

private:
    bool is_quiet(const frame_inputs& frame, int cell) const;
    float cleaned(const frame_inputs& frame, int row, int cell) const;
    float lift_of(const frame_inputs& frame, int row, bin_range cells) const;
    void learn_usual(const frame_inputs& frame);
    void find_lifted_rows(const frame_inputs& frame, bin_range cells);
    std::optional<burst>
    measure(frame_view& view, const frame_inputs& frame, bin_range rows, bin_range cells);

    int d_rows = 0;
    float d_least_lift = 0;
    bool d_has_taken = false;
    std::optional<burst> d_pending;        //!< It touched the end of the last frame
    std::vector<bool> d_lifted, d_taken;   //!< For each row
    std::vector<float> d_weights, d_usual; //!< For each cell
    std::vector<float> d_spectrum, d_slices;
};

} // namespace gr::specsense
