#include "air.h"
#include "scenario.h"

#include <algorithm>
#include <cmath>
#include <fftw3.h>

namespace standin
{
namespace
{

constexpr size_t NOISE_LINES = 1 << 21;  // 0.1 s at 20 MS/s, which is several frames
constexpr double STATION_LINE_HZ = 100;  // At most; far finer than any sensor's bins
constexpr size_t LINES_AT_ONE_GAIN = 16; // Saves working out the filter for every line
constexpr size_t KEPT_TUNINGS = 64;      // Each takes up to 2 MB
constexpr size_t PHASES = 1024;

//! Loops have from 2^12 to 2^21 lines.
std::map<size_t, fftwf_plan>& plans = *new std::map<size_t, fftwf_plan>;

void add_from(const samples& loop,
              size_t start,
              float amplitude,
              std::complex<float>* out,
              size_t count)
{
    while (count && !loop.empty()) {
        start %= loop.size();
        const size_t run = std::min(count, loop.size() - start);
        for (size_t i = 0; i < run; i++)
            out[i] += amplitude * loop[start + i];
        out += run;
        start += run;
        count -= run;
    }
}

} // namespace

void plan_transforms()
{
    for (size_t size = 1 << 12; size <= NOISE_LINES && !plans.count(size); size *= 2) {
        fftwf_complex* data = fftwf_alloc_complex(size);
        plans[size] = fftwf_plan_dft_1d(size, data, data, FFTW_BACKWARD, FFTW_ESTIMATE);
        fftwf_free(data);
    }
}

double filter::power_gain(double offset_hz) const
{
    const double offset = std::abs(offset_hz) / unit_hz;
    for (size_t i = 1; i < points.size(); i++) {
        const point &inner = points[i - 1], &outer = points[i];
        if (offset > outer.offset)
            continue;
        const double slope =
            (outer.loss_db - inner.loss_db) / (outer.offset - inner.offset);
        return std::pow(10, -(inner.loss_db + slope * (offset - inner.offset)) / 10);
    }
    return 0;
}

air::air(double rate_hz, filter response)
    : d_rate_hz(rate_hz), d_filter(std::move(response)),
      d_station_lines(std::exp2(std::ceil(std::log2(rate_hz / STATION_LINE_HZ))))
{
    std::vector<float> powers(NOISE_LINES);
    const size_t run = NOISE_LINES / 4096;
    for (size_t line = 0; line < NOISE_LINES; line += run) {
        const double offset_hz = (line + run / 2.0) * rate_hz / NOISE_LINES;
        double folded = 0;
        for (int image = -2; image <= 1; image++)
            folded += d_filter.power_gain(offset_hz + image * rate_hz);
        std::fill_n(&powers[line], run, folded);
    }
    d_noise = loop_of(powers);
    d_white = loop_of(std::vector<float>(d_station_lines, 1));
}

//! Only the phases are random, so that a long average shows no ripple from the loop.
samples air::loop_of(const std::vector<float>& line_powers)
{
    samples phasors(PHASES), loop(line_powers.size());
    for (size_t i = 0; i < PHASES; i++)
        phasors[i] = std::polar(1 / std::sqrt(loop.size()), 2 * M_PI * i / PHASES);
    for (size_t line = 0; line < loop.size(); line++)
        if (line_powers[line] > 0)
            loop[line] = std::sqrt(line_powers[line]) * phasors[d_random() % PHASES];
    auto* data = reinterpret_cast<fftwf_complex*>(loop.data());
    fftwf_execute_dft(plans.at(loop.size()), data, data);
    return loop;
}

const samples& air::stations_around(double center_hz)
{
    if (const auto kept = d_stations.find(center_hz); kept != d_stations.end())
        return kept->second;
    static const samples& none = *new samples;
    const double line_hz = d_rate_hz / d_station_lines;
    std::vector<float> powers;
    for (const station& each : asked().stations) {
        const double offset_hz = each.center_hz - center_hz,
                     reach_hz = d_filter.reach_hz();
        const double low_hz = std::max(offset_hz - each.width_hz / 2, -reach_hz);
        const double high_hz = std::min(offset_hz + each.width_hz / 2, reach_hz);
        const long first = std::lround(low_hz / line_hz);
        double power = 0;
        for (long line = first; line < std::lround(high_hz / line_hz); line++) {
            if ((line - first) % LINES_AT_ONE_GAIN == 0)
                power =
                    std::pow(10, each.snr_db / 10) * d_filter.power_gain(line * line_hz);
            powers.resize(d_station_lines);
            powers[line & (d_station_lines - 1)] += power; // Wrapping round is aliasing
        }
    }
    if (powers.empty())
        return none;
    if (d_stations.size() >= KEPT_TUNINGS)
        d_stations.clear();
    return d_stations[center_hz] = loop_of(powers);
}

void air::add_noise(float amplitude, std::complex<float>* out, size_t count)
{
    add_from(d_noise, d_random(), amplitude, out, count);
}

void air::add_white(float amplitude, std::complex<float>* out, size_t count)
{
    add_from(d_white, d_random(), amplitude, out, count);
}

void air::add_stations(float amplitude,
                       double center_hz,
                       int64_t position,
                       std::complex<float>* out,
                       size_t count)
{
    add_from(stations_around(center_hz), position, amplitude, out, count);
}

} // namespace standin
