// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/band_plan.h>
#include <gnuradio/specsense/calibration.h>
#include <gnuradio/specsense/error_report.h>
#include <gnuradio/specsense/level_scale.h>
#include <gnuradio/sync_block.h>

namespace gr::specsense
{

/*!
 * \brief Pools the scores of bins into bands, and sends an `occupancy` PDU each frame.
 *
 * It also finds the transmissions, on no grid. Each PDU has the news of them under
 * `signals`, and the port of that name sends a PDU when one begins and when it ends.
 *
 * Inputs: score, spectrum, noise floor, header, and optionally slices. A frame whose
 * first score is NaN was dropped by the detector.
 */
class SPECSENSE_API decide : virtual public gr::sync_block, public error_report
{
public:
    using sptr = std::shared_ptr<decide>;

    /*!
     * \param fft_size bins in a spectrum
     * \param plan the bands
     * \param table the model's calibration
     * \param pfa false alarms per band per frame
     * \param on_hold seconds that a band must look busy before it is reported busy
     * \param off_hold seconds that it stays busy afterwards
     * \param spectrum_bins if not 0, add `spectrum_db`, with at most that many bins
     * \param live a subscriber that is far behind misses messages, and is not waited for
     * \param stall_limit seconds after which a subscriber that takes nothing ends the
     *        run; 0 waits for ever
     * \param false_signal_interval the least mean time in seconds between two signals
     *        that noise makes; 0 looks for no signals
     * \param levels if it has offsets, add `power_dbm` and the other calibrated levels
     * \param recorded_gain the gain in dB of frames that state none
     */
    static sptr make(int fft_size,
                     const band_plan& plan,
                     const calibration& table,
                     double pfa = 1e-3,
                     double on_hold = 0,
                     double off_hold = 0,
                     int spectrum_bins = 0,
                     bool live = false,
                     double stall_limit = 30,
                     double false_signal_interval = 600,
                     const level_scale& levels = {},
                     std::optional<double> recorded_gain = {});

    virtual void set_pfa(double pfa) = 0;
    virtual void set_hold(double on_hold, double off_hold) = 0;
    //! A dict that says how the records are made. The next message carries it as `run`.
    virtual void set_run(const pmt::pmt_t& run) = 0;
    //! Frames that the detector skipped, or that a subscriber missed.
    virtual uint64_t dropped_frames() const = 0;
    //! A vector of the signals that the end of the stream ended, which no frame carries.
    virtual pmt::pmt_t last_signals() = 0;
    //! Whether the `error` is that the levels have no offset for the input's gain.
    virtual bool refused_gain() const = 0;
};

} // namespace gr::specsense
