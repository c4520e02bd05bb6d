// SPDX-License-Identifier: GPL-3.0-or-later
#include "noise.h"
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

constexpr int MEMORY_BINS = 1 << 22; // Over all tunings; about 40 bytes each
constexpr int MAX_TUNINGS = 4096;
// A spur's power may be off its baseline by this share, as one standard deviation.
constexpr float SPUR_TOLERANCE = 0.3f;
// A sweep's floor changes no faster than this, and a hop this far above it is filled.
constexpr double SWEEP_SLOPE_PER_HZ = 0.1 * NEPERS_PER_DB / 1e6;
constexpr float SWEEP_FILLED = 2.5f * NEPERS_PER_DB;
constexpr float SWEEP_MARGIN = 0.5f * NEPERS_PER_DB;

struct tuning_memory {
    frame_header tuning;
    quiet_memory memory;
};

bool same_tuning(const frame_header& a, const frame_header& b)
{
    return a.center_hz == b.center_hz && a.rate_hz == b.rate_hz &&
           a.gain_epoch == b.gain_epoch && a.hop == b.hop;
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
    std::vector<int> planes;
    bool fixed_gain;
    std::optional<receiver_baseline> baseline;
    std::list<tuning_memory> tunings; // Most recently used first
    std::vector<float> scratch;

    bool baseline_suits(const frame_header& header) const
    {
        return baseline && !header.gain_epoch &&
               baseline->suits(header.rate_hz, header.center_hz);
    }

    quiet_memory& memory_for(const frame_header& header)
    {
        const auto found =
            std::find_if(tunings.begin(), tunings.end(), [&](const auto& t) {
                return same_tuning(t.tuning, header);
            });
        if (found != tunings.end()) {
            tunings.splice(tunings.begin(), tunings, found);
            return tunings.front().memory;
        }
        if (int(tunings.size()) >= std::min(MAX_TUNINGS, MEMORY_BINS / size))
            tunings.pop_back();
        const auto knowledge =
            header.floor == floor_source::baseline              ? gain_knowledge::measured
            : fixed_gain || header.floor == floor_source::sweep ? gain_knowledge::fixed
                                                                : gain_knowledge::none;
        tunings.push_front({header, quiet_memory(size, knowledge)});
        auto& memory = tunings.front().memory;
        if (header.floor == floor_source::baseline) {
            memory.preload(baseline->residual,
                           baseline->averages / header.averages,
                           header.averages);
            memory.keep_from_falling();
        }
        return memory;
    }

    //! The spectrum as a receiver with a flat floor and no spurs would have given it.
    const float* equalise(const float* spectrum, float averages)
    {
        const float root_averages = std::min(std::sqrt(averages), 1 / SHAPE_TOLERANCE);
        for (int k = 0; k < size; k++) {
            const float floor = baseline->floor[k], spur = baseline->spurs[k];
            const float spread = floor + (1 + SPUR_TOLERANCE * root_averages) * spur;
            scratch[k] = std::max(1 + (spectrum[k] - floor - spur) / spread, 1e-6f);
        }
        return scratch.data();
    }

    //! Lowers a hop's memory where a signal must have filled it, to judge by the others.
    void share_floor(const frame_header& header, quiet_memory& memory)
    {
        const auto& own = memory.shape.log_slices();
        std::vector<float> ceiling(own.size(), INFINITY);
        for (const auto& [tuning, other] : tunings) {
            if (tuning.hop < 0 || tuning.gain_epoch != header.gain_epoch ||
                tuning.rate_hz != header.rate_hz || tuning.floor != floor_source::sweep)
                continue;
            const float shift =
                std::log(other.steady_gain() / memory.steady_gain()) +
                SWEEP_SLOPE_PER_HZ * std::abs(tuning.center_hz - header.center_hz);
            for (size_t s = 0; s < own.size(); s++)
                ceiling[s] = std::min(ceiling[s], other.shape.log_slices()[s] + shift);
        }
        bool filled = false;
        for (size_t s = 0; s < own.size(); s++) {
            const float above = own[s] - ceiling[s];
            filled |= above > SWEEP_FILLED;
            ceiling[s] = above > SWEEP_FILLED ? SWEEP_MARGIN - above : 0;
        }
        if (!filled)
            return;
        memory.shape.spread(ceiling, scratch.data());
        memory.lower(scratch.data(), header.averages);
    }
};

feature_extractor::feature_extractor(int fft_size,
                                     const std::vector<std::string>& planes,
                                     bool fixed_gain,
                                     std::optional<receiver_baseline> baseline)
    : d_state(new state{check_fft_size(fft_size), {}, fixed_gain, baseline, {}, {}})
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
    d_state->scratch.resize(fft_size);
}

feature_extractor::~feature_extractor() = default;
int feature_extractor::fft_size() const { return d_state->size; }
int feature_extractor::plane_count() const { return d_state->planes.size(); }

void feature_extractor::process(const float* spectrum,
                                frame_header& header,
                                float* planes,
                                float* context,
                                float* floor)
{
    auto& s = *d_state;
    header.floor = s.baseline_suits(header) ? floor_source::baseline
                   : header.hop >= 0        ? floor_source::sweep
                                            : floor_source::estimated;
    if (header.flags) {
        if (planes)
            std::fill_n(context, CONTEXT_SIZE, NAN);
        return;
    }
    const bool equalised = header.floor == floor_source::baseline;
    auto& memory = s.memory_for(header);
    if (header.floor == floor_source::sweep && memory.depth)
        s.share_floor(header, memory);
    memory.learn(equalised ? s.equalise(spectrum, header.averages) : spectrum,
                 header.averages);
    header.depth = memory.depth;
    if (!planes)
        return;

    for (size_t p = 0; p < s.planes.size(); p++)
        write_plane(s.planes[p], memory, header.averages, planes + p * s.size);
    context[0] = std::log(header.averages);
    context[1] = std::log(memory.depth);
    context[2] = std::log(s.size);
    memory.noise(floor);
    if (equalised)
        for (int k = 0; k < s.size; k++)
            floor[k] = floor[k] * s.baseline->floor[k] + s.baseline->spurs[k];
}

} // namespace gr::specsense
