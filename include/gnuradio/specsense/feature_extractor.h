// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>
#include <gnuradio/specsense/frame_header.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gr::specsense
{

//! ln(averages), ln(depth) and ln(bins). NaN for a frame that was not observed.
constexpr int CONTEXT_SIZE = 3;

//! A receiver's own spectrum at one tuning and gain, in power per Hz for each bin.
struct SPECSENSE_API receiver_baseline {
    double rate_hz = 0;
    double center_hz = 0;
    double averages = 0; //!< Independent FFTs behind it
    std::vector<float> floor;
    std::vector<float> spurs;
    std::vector<float> residual; //!< What is left, over the floor: 1 and its noise
    float gain_db = NAN;         //!< If NaN, it is taken for the gain of the first frame

    //! A centre of 0, on either side, is not known and suits any.
    bool suits(double rate_hz, double center_hz) const;
};

//! A spectrum that was taken before sensing began, in power per Hz.
struct look {
    double center_hz, rate_hz;
    double width_hz; //!< The part of the span that lies inside the filter
    float gain_db, averages;
    std::vector<float> spectrum;
};

SPECSENSE_API const std::vector<std::string>& plane_names();

//! Turns spectra into a model's inputs, with a noise floor for each tuning and gain.
class SPECSENSE_API feature_extractor
{
public:
    feature_extractor(int fft_size,
                      const std::vector<std::string>& planes,
                      bool fixed_gain = false,
                      std::optional<receiver_baseline> baseline = std::nullopt);
    ~feature_extractor();

    int fft_size() const;
    int plane_count() const;

    //! Looks at a tuning and beside it show whether a signal fills its span.
    void add_looks(const std::vector<look>& looks);

    /*!
     * Learns from one frame, whose slices may be null, and adds what it knows of the
     * floor to the header. Writes planes[plane][bin], context, and the noise floor in the
     * units of the spectrum, unless planes is null.
     */
    void process(const float* spectrum,
                 const float* slices,
                 frame_header& header,
                 float* planes,
                 float* context,
                 float* floor);

private:
    struct state;
    std::unique_ptr<state> d_state;
};

} // namespace gr::specsense
