// SPDX-License-Identifier: GPL-3.0-or-later
// A track's power: in each step of a frame, and in the spectrum of each burst.
#include "track.h"

namespace gr::specsense
{
namespace
{

// Steps are taken where nine tenths of the power lie, since the rest adds mostly noise.
// A clear signal keeps its whole band, for a chirp spends its last moments at the edge.
constexpr double STEP_TAIL = 0.05, CLEAR_BAND_SNR = 4;
// A cell holds the noise of 8 bins, which would bury a line that is fainter than this.
constexpr double LINE_IN_CELL_SNR = 2;

} // namespace

//! Under a narrower signal, this one is taken to be as high as it is on the lower side.
void track::fill_holes(const frame_view& frame)
{
    d_excess.assign(frame.excess() + d_reach.first, frame.excess() + d_reach.end);
    d_foreign = 0;
    for (auto hole : seen.holes) {
        hole = hole.within(d_reach);
        const float level = frame.level_beside(hole);
        if (frame.excess(hole) > level * hole.size())
            for (int k = hole.first; k < hole.end; k++)
                d_foreign += std::exchange(d_excess[k - d_reach.first], level) - level;
    }
}

void track::choose_steps(const frame_view& frame)
{
    const auto& known = open ? open->spectrum : d_rising;
    bin_range band = known.empty() ? bin_range{} : d_main_lobe;
    if (seen.part && (band.empty() || !is_faint()))
        band =
            band.joined(frame.snr(seen.part->band) > CLEAR_BAND_SNR && seen.holes.empty()
                            ? seen.part->band
                            : occupied(d_excess.data(), d_reach, STEP_TAIL).bins());
    if (band.empty())
        band = d_band;
    if (band.size() < CELL_BINS &&
        std::max(level(), frame.excess(band)) < LINE_IN_CELL_SNR * frame.noise(band) &&
        d_frames)
        d_steps.assign(1, frame.whole_step(band));
    else
        frame.steps(band, d_reach, d_steps);
    double foreign = 0;
    for (const auto hole : seen.holes)
        foreign +=
            d_foreign / seen.holes.size() * hole.share_in(band.widened(CELL_BINS / 2));
    for (auto& step : d_steps) {
        step.excess -= foreign;
        step.noise += foreign;
    }
}

burst& track::burst_of(const piece& part)
{
    return part.ended_index < 0 ? *open : ended[part.ended_index];
}

//! The slices say how much of each cell's power is this burst's, and the frame how it
//! lies.
void track::measure_piece(const frame_view& frame, const piece& part)
{
    double length_s = 0;
    for (int s = part.first_step; s < part.end_step; s++)
        length_s += d_steps[s].length_s();
    if (!length_s)
        return;
    std::vector<float> own(d_excess.size());
    const int cells = cell_count(frame.size());
    for (int c = std::min(d_reach.first / CELL_BINS, cells - 1);
         c < cells && CELL_BINS * c < d_reach.end;
         c++) {
        const bin_range cell{CELL_BINS * c, cell_end(c, frame.size())};
        double power = 0, weights = 0;
        for (int s = part.first_step; s < part.end_step; s++)
            power +=
                frame.cell_excess(d_steps[s].row, c) * d_steps[s].length_s() / length_s;
        for (int k = cell.first; k < cell.end; k++)
            weights += std::max(frame.excess()[k], 0.0f);
        const auto bins = cell.within(d_reach);
        for (int k = bins.first; weights > 0 && k < bins.end; k++)
            own[k - d_reach.first] =
                power * std::max(d_excess[k - d_reach.first], 0.0f) / weights;
    }
    burst_of(part).spectrum.add(frame, d_reach, own.data(), length_s);
}

void track::place(const burst_spectrum& spectrum)
{
    d_band = spectrum.edges().bins();
    const auto main_lobe = spectrum.edges(STEP_TAIL);
    d_main_lobe = main_lobe.bins();
    d_center = main_lobe.center();
}

void track::measure(const frame_view& frame)
{
    if (d_pieces.empty() && (open || !d_timer.is_turning())) {
        d_rising = {};
        return;
    }
    auto& spectrum = d_pieces.empty() ? d_rising : burst_of(d_pieces.back()).spectrum;
    if (d_pieces.size() > 1) {
        for (const auto& part : d_pieces)
            measure_piece(frame, part);
    } else if (d_pieces.empty() || d_pieces.front().end_step > 0) {
        // The frame's spectrum does not see what the window across its start does.
        const auto& first = d_steps.front();
        const double boundary_s = first.row == 0 ? first.length_s() : 0;
        spectrum.add(frame, d_reach, d_excess.data(), d_frame_s - boundary_s);
        spectrum.add_energy(first.excess * boundary_s);
    }
    if (spectrum.empty())
        return;
    place(spectrum);
    if (open)
        open->peak_snr = std::max(open->peak_snr, level() / frame.noise(d_band));
}

} // namespace gr::specsense
