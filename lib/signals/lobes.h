// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "frame_view.h"

namespace gr::specsense
{

//! The bins of signals that have been on for a while. Nothing new is joined to them.
class known_bins
{
public:
    explicit known_bins(int size);
    void add(bin_range band, bool is_old);
    //! Whether they make up a good part of that lobe.
    bool hold(bin_range lobe) const;
    //! Whether those lobes belong to two signals that have long been apart.
    bool are_strangers(bin_range a, bin_range b) const;

private:
    std::vector<uint8_t> d_is_known;
    std::vector<int> d_old_owner; //!< A number for each old signal, or 0
    int d_owners = 0;
};

//! Humps of the spectrum that the model takes for transmitters. `ignored` may be empty.
void find_lobes(frame_view& frame,
                const known_bins& known,
                const std::vector<bool>& ignored,
                std::vector<bin_range>& out);

//! A lobe's effective width in bins, and the middle of four fifths of its power.
float width_of(const frame_view& frame, bin_range lobe);
double center_of(const frame_view& frame, bin_range bins);

//! The few bins of a gap at which the power over the floor is least.
bin_range valley_bins(const frame_view& frame, bin_range gap);

//! The middle of those. Ranges that touch or overlap leave an empty gap.
int valley_in(const frame_view& frame, bin_range gap);

//! Whether the floor shows nowhere between the two.
bool lies_in_skirts(const frame_view& frame, bin_range weak, bin_range source);

//! From a lobe's edge in `direction`, to where the floor shows or to `limit`.
int skirt_end(const frame_view& frame, int edge, int direction, int limit);

} // namespace gr::specsense
