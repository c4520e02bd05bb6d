// SPDX-License-Identifier: GPL-3.0-or-later
#include "cells.h"
#include "noise/center_pauses.h"
#include "noise/floor_tracker.h"
#include "noise/shared_floor.h"
#include "planes.h"
#include "support.h"
#include <gnuradio/specsense/feature_extractor.h>
#include <gnuradio/specsense/welch.h>

#include <volk/volk.h>

#include <cmath>
#include <list>

namespace gr::specsense
{
namespace
{

constexpr int MEMORY_BINS = 1 << 22; // Over all tunings; about 45 bytes each
constexpr int MAX_TUNINGS = 4096;
// A tuning that is not swept was filled if its floor begins too high. A later rise is
// the tracker's to judge.
constexpr float STARTING_FRAMES = 2;

struct tuning_floor {
    frame_header tuning;
    floor_tracker tracker;
    center_pauses center{};
    bool lowered = false; //!< To the floor that other tunings showed
};

//! A gain that is not known is the same as another such.
bool same_gain(float a_db, float b_db)
{
    return a_db == b_db || (std::isnan(a_db) && std::isnan(b_db));
}

bool same_tuning(const frame_header& a, const frame_header& b)
{
    return a.center_hz == b.center_hz && a.rate_hz == b.rate_hz &&
           same_gain(a.gain_db, b.gain_db) && a.hop == b.hop &&
           a.usable_share == b.usable_share;
}

} // namespace

bool receiver_baseline::suits(double other_rate_hz, double other_center_hz) const
{
    return std::abs(other_rate_hz / rate_hz - 1) < 1e-3 &&
           (!center_hz || !other_center_hz ||
            std::abs(other_center_hz - center_hz) <= 1e-4 * rate_hz);
}

struct feature_extractor::state {
    int size;
    bool fixed_gain;
    std::optional<receiver_baseline> baseline;
    std::vector<int> planes{};
    std::list<tuning_floor> tunings{}; // Most recently used first
    bool started = false;
    slice_reader slices{size};
    tracker_workspace workspace{size};
    shared_floor shared{size};
    std::vector<float> scratch = std::vector<float>(size);

    bool baseline_suits(const frame_header& header)
    {
        if (!baseline)
            return false;
        if (!std::exchange(started, true) &&
            (std::isnan(baseline->gain_db) || std::isnan(header.gain_db)))
            baseline->gain_db = header.gain_db;
        return same_gain(baseline->gain_db, header.gain_db) &&
               baseline->suits(header.rate_hz, header.center_hz);
    }

    tuning_floor& floor_of(const frame_header& header)
    {
        const auto found =
            std::find_if(tunings.begin(), tunings.end(), [&](const auto& t) {
                return same_tuning(t.tuning, header);
            });
        if (found != tunings.end()) {
            tunings.splice(tunings.begin(), tunings, found);
            return tunings.front();
        }
        if (int(tunings.size()) >= std::min(MAX_TUNINGS, MEMORY_BINS / size))
            tunings.pop_back();
        const bool measured = header.floor == floor_source::baseline;
        tunings.push_front(
            {header,
             floor_tracker(size, header.fixed_gain, measured ? &*baseline : nullptr)});
        return tunings.front();
    }

    //! Tells whether the floor was moved.
    bool
    share_floor(tuning_floor& own, const floor_verdict* verdict, frame_header& header)
    {
        auto* quiet = own.tracker.usual();
        const bool moved =
            verdict && quiet &&
            (header.hop >= 0 || own.lowered || quiet->depth <= STARTING_FRAMES) &&
            fit_under(*quiet, *verdict, header, own.lowered, workspace.scaled.data());
        if (moved)
            own.tracker.fix_gain();
        own.lowered |= moved;
        header.filled = own.lowered;
        header.fixed_gain |= own.lowered;
        return moved;
    }

    quiet_spectrum& update(tuning_floor& own,
                           const floor_verdict* verdict,
                           const float* spectrum,
                           frame_header& header)
    {
        if (!own.tracker.usual()) {
            auto& first = own.tracker.update(spectrum, slices.between, header, workspace);
            if (!share_floor(own, verdict, header))
                return first;
        }
        share_floor(own, verdict, header);
        return own.tracker.update(spectrum, slices.between, header, workspace);
    }
};

feature_extractor::feature_extractor(int fft_size,
                                     const std::vector<std::string>& planes,
                                     bool fixed_gain,
                                     std::optional<receiver_baseline> baseline)
    : d_state(new state{check_fft_size(fft_size), fixed_gain, baseline})
{
    const auto& names = plane_names();
    require(!planes.empty() && planes.size() <= 64, "a model takes 1 to 64 planes");
    for (const auto& name : planes) {
        const auto found = std::find(names.begin(), names.end(), name);
        require(found != names.end(), "unknown feature plane '{}'", name);
        d_state->planes.push_back(found - names.begin());
    }
    if (baseline)
        for (const auto* part : {&baseline->floor, &baseline->spurs, &baseline->residual})
            require(int(part->size()) == fft_size,
                    "the baseline has {} bins, but the FFT has {}",
                    part->size(),
                    fft_size);
}

feature_extractor::~feature_extractor() = default;
int feature_extractor::fft_size() const { return d_state->size; }
int feature_extractor::plane_count() const { return d_state->planes.size(); }

void feature_extractor::add_looks(const std::vector<look>& looks)
{
    for (const auto& seen : looks) {
        check_fft_size(seen.spectrum.size());
        frame_header header;
        header.center_hz = seen.center_hz;
        header.rate_hz = seen.rate_hz;
        header.hop_width_hz = seen.width_hz;
        header.gain_db = seen.gain_db;
        header.averages = seen.averages;
        d_state->shared.add_look(header, seen.spectrum);
    }
}

void feature_extractor::process(const float* spectrum,
                                const float* slices,
                                frame_header& header,
                                float* planes,
                                float* context,
                                float* floor)
{
    auto& s = *d_state;
    header.floor = s.baseline_suits(header) ? floor_source::baseline
                   : header.hop >= 0        ? floor_source::sweep
                                            : floor_source::estimated;
    header.fixed_gain = s.fixed_gain || header.floor != floor_source::estimated;
    if (header.flags) {
        if (planes)
            std::fill_n(context, CONTEXT_SIZE, NAN);
        return;
    }
    s.slices.read(slices, spectrum, header);
    if (!header.corrected) {
        s.scratch.assign(spectrum, spectrum + s.size);
        bridge_dc(s.scratch.data(), s.size);
        spectrum = s.scratch.data();
    }
    if (header.floor == floor_source::sweep)
        s.shared.add_frame(header, spectrum);
    const auto* verdict =
        header.floor == floor_source::baseline ? nullptr : s.shared.verdict(header);
    const float doubt = verdict ? verdict->doubt : 0;
    auto& own = s.floor_of(header);
    auto& tracker = own.tracker;
    auto& reference = s.update(own, verdict, spectrum, header);
    // A change of the whole span's level would pass for a pause.
    if (slices && &reference == tracker.usual() && !reference.has_baseline() &&
        header.doubt == frame_doubt::none && !s.slices.between.averages)
        own.center.read(slices, spectrum, header, tracker);
    header.depth = reference.depth;
    header.plateau = reference.shape.has_plateau() || doubt;
    if (header.floor == floor_source::baseline && !reference.has_baseline())
        header.floor = floor_source::estimated;
    if (!planes)
        return;

    const plane_sources sources{
        reference, s.slices, tracker.averages(), tracker.peak_offset()};
    for (size_t p = 0; p < s.planes.size(); p++)
        write_plane(s.planes[p], sources, planes + p * s.size);
    context[0] = std::log(header.averages);
    context[1] = std::log(reference.depth);
    context[2] = std::log(s.size);
    tracker.noise(floor);
    // The model is not shown what may be the receiver's own hump, but it is not free.
    if (doubt)
        volk_32f_s32f_multiply_32f(floor, floor, std::exp(-doubt), s.size);
}

} // namespace gr::specsense
