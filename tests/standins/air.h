// Noise and stations as they leave a receiver's filter, aliases included.
#pragma once

#include <complex>
#include <map>
#include <random>
#include <vector>

namespace standin
{

using samples = std::vector<std::complex<float>>;

//! Call it on opening a radio. FFTW's planner is not thread-safe, and blocks use it
//! later.
void plan_transforms();

//! A filter's loss, in straight lines between points. Nothing passes beyond the last.
struct filter {
    struct point {
        double offset, loss_db; //!< The offset from the centre is in `unit_hz`
    };
    double unit_hz;
    std::vector<point> points;

    double power_gain(double offset_hz) const;
    double reach_hz() const { return unit_hz * points.back().offset; }
};

//! Streams are cut from loops that one inverse FFT made, which costs little at any rate.
class air
{
public:
    air(double rate_hz, filter response);

    //! Adds noise whose density in the passband is `amplitude` squared, over the rate.
    void add_noise(float amplitude, std::complex<float>* out, size_t count);
    //! Adds the converter's own noise, which no filter shapes.
    void add_white(float amplitude, std::complex<float>* out, size_t count);
    //! Adds the stations, at their SNR over noise of the same `amplitude`.
    void add_stations(float amplitude,
                      double center_hz,
                      int64_t position,
                      std::complex<float>* out,
                      size_t count);

private:
    samples loop_of(const std::vector<float>& line_powers);
    const samples& stations_around(double center_hz);

    const double d_rate_hz;
    const filter d_filter;
    const size_t d_station_lines;
    std::mt19937 d_random;
    samples d_noise, d_white;
    std::map<double, samples> d_stations; //!< By centre frequency
};

} // namespace standin
