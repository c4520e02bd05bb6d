// SPDX-License-Identifier: GPL-3.0-or-later
#include "cells.h"
#include "noise/floor_tracker.h"
#include "planes.h"
#include "support.h"
#include <gnuradio/specsense/feature_extractor.h>
#include <gnuradio/specsense/welch.h>

#include <cmath>
#include <list>

namespace gr::specsense
{
namespace
{

constexpr int MEMORY_BINS = 1 << 22; // Over all tunings; about 45 bytes each
constexpr int MAX_TUNINGS = 4096;
// A sweep's floor changes no faster than this, and a hop this far above it is filled.
constexpr double SWEEP_SLOPE_PER_HZ = 0.1 * NEPERS_PER_DB / 1e6;
constexpr float SWEEP_FILLED = 2.5f * NEPERS_PER_DB;
constexpr float SWEEP_MARGIN = 0.5f * NEPERS_PER_DB;

struct tuning_floor {
    frame_header tuning;
    floor_tracker tracker;
};

//! A gain that is not known is the same as another such.
bool same_gain(float a_db, float b_db)
{
    return a_db == b_db || (std::isnan(a_db) && std::isnan(b_db));
}

bool same_tuning(const frame_header& a, const frame_header& b)
{
    return a.center_hz == b.center_hz && a.rate_hz == b.rate_hz &&
           same_gain(a.gain_db, b.gain_db) && a.hop == b.hop;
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

    floor_tracker& tracker_for(const frame_header& header)
    {
        const auto found =
            std::find_if(tunings.begin(), tunings.end(), [&](const auto& t) {
                return same_tuning(t.tuning, header);
            });
        if (found != tunings.end()) {
            tunings.splice(tunings.begin(), tunings, found);
            return tunings.front().tracker;
        }
        if (int(tunings.size()) >= std::min(MAX_TUNINGS, MEMORY_BINS / size))
            tunings.pop_back();
        const bool measured = header.floor == floor_source::baseline;
        tunings.push_front(
            {header,
             floor_tracker(size, header.fixed_gain, measured ? &*baseline : nullptr)});
        return tunings.front().tracker;
    }

    //! Lowers a hop's floor where a signal must have filled it, to judge by the others.
    void share_floor(const frame_header& header, quiet_spectrum& hop)
    {
        const auto& own = hop.shape.log_local();
        std::vector<float> ceiling(own.size(), INFINITY);
        for (auto& [tuning, tracker] : tunings) {
            if (tuning.floor != floor_source::sweep || tuning.rate_hz != header.rate_hz ||
                !same_gain(tuning.gain_db, header.gain_db))
                continue;
            const auto& other = *tracker.usual();
            const float shift =
                std::log(other.unit() / hop.unit()) +
                SWEEP_SLOPE_PER_HZ * std::abs(tuning.center_hz - header.center_hz);
            for (size_t g = 0; g < own.size(); g++)
                ceiling[g] = std::min(ceiling[g], other.shape.log_local()[g] + shift);
        }
        bool filled = false;
        for (size_t g = 0; g < own.size(); g++) {
            const float above = own[g] - ceiling[g];
            filled |= above > SWEEP_FILLED;
            ceiling[g] = above > SWEEP_FILLED ? SWEEP_MARGIN - above : 0;
        }
        if (!filled)
            return;
        hop.shape.spread(ceiling, workspace.scaled.data());
        hop.lower_by(workspace.scaled.data(), header.averages);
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
    auto& tracker = s.tracker_for(header);
    if (header.floor == floor_source::sweep && tracker.usual())
        s.share_floor(header, *tracker.usual());
    auto& reference = tracker.update(spectrum, s.slices.between, header, s.workspace);
    header.depth = reference.depth;
    header.plateau = reference.shape.has_plateau();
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
}

} // namespace gr::specsense
