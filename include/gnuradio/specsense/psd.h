// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/specsense/api.h>

namespace gr::specsense
{

/*!
 * \brief Streaming Welch power spectral density, which follows the radio's tuning.
 *
 * Output 0 is power per Hz, with DC at fft_size / 2. Output 1, optional, is one
 * frame_header for each spectrum, and output 2, optional, is its slices. Frames tile the
 * input. A frame that was not observed has flags in its header, and a spectrum of zeros.
 *
 * Tuning comes from the setters, from `freq`, `rate` and `gain` in a dict or pair on the
 * `command` port, and from these tags:
 * - rx_freq, rx_rate, rx_time: as radios send them. Repeated, they mark lost samples.
 * - rx_gain: the gain changed.
 * - specsense_settling: true holds frames unknown until a false, which also vouches for
 *   a retune on the same sample.
 * - specsense_usable_hz: the width around the centre that the radio's filter passes.
 * - specsense_hop: a dict with `hop`, `sweep` and `width_hz`, from a sweep.
 */
class SPECSENSE_API psd : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<psd>;

    /*!
     * \param samp_rate in Hz
     * \param center_freq in Hz
     * \param fft_size any size from 16 to 262,144
     * \param integration seconds a frame, met to within half an FFT hop
     * \param averages FFTs a frame; if not 0, it replaces integration
     * \param window hann, hamming, blackman, blackmanharris or boxcar
     * \param overlap share of each window that the next one repeats
     * \param format cf32, ci16, ci8 or cu8; an item is one I and Q pair
     * \param settling seconds of samples that are not trusted after a retune
     * \param follow_tags take rx_freq and rx_rate tags; they are wrong after a decimator
     * \param live date the samples by the host's clock if the radio does not
     * \param correct take out the DC offset, the IQ image and clicks
     */
    static sptr make(double samp_rate,
                     double center_freq = 0,
                     int fft_size = 1024,
                     double integration = 0.01,
                     int averages = 0,
                     const std::string& window = "hann",
                     double overlap = 0.5,
                     const std::string& format = "cf32",
                     double settling = 0.05,
                     bool follow_tags = true,
                     bool live = false,
                     bool correct = false);

    virtual void set_center_freq(double center_freq) = 0;
    virtual void set_samp_rate(double samp_rate) = 0;
    //! Each gain has a noise floor of its own.
    virtual void set_gain(double gain_db) = 0;
    //! The middle share of the span that may be judged. A tag can narrow it further.
    virtual void set_usable_share(double usable_share) = 0;
    //! Samples in a whole frame, at the rate given to make().
    virtual uint64_t frame_samples() const = 0;
    //! Counted through restarts. Ask only while the block is not at work.
    virtual uint64_t samples_read() const = 0;
};

} // namespace gr::specsense
