// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>

#include <cmath>
#include <deque>

namespace gr::specsense
{

/*!
 * \brief Measures how far the reader of a stream lags the air.
 *
 * The delay is the host's steady time less the stream's. Its least value stands for no
 * backlog, and falls at once when a smaller delay is seen. It rises in two ways:
 * - Drift: slowly, to follow a slow sample clock.
 * - Loss: a backlog wanders, but lost samples add a delay that is steady.
 */
class SPECSENSE_API lag_meter
{
public:
    //! A cautious meter takes a small steady delay for a busy host's, and not for a loss.
    explicit lag_meter(bool cautious = false) : d_cautious(cautious) {}

    /*!
     * Takes the stream's time of the newest sample, and returns the backlog.
     * `keeping_up` is false while the reader itself has input waiting.
     */
    double measure_s(double stream_s, double host_s, bool keeping_up = true);
    //! How much may wait behind the newest sample: the last measure, up to 2 s.
    double backlog_s() const;
    double least_delay_s() const { return d_least_s; }
    //! How many times the least delay has risen for a loss.
    unsigned losses() const { return d_losses; }

    //! Takes all of the present backlog for lost, as when the radio reports an overflow.
    void write_off_backlog() { d_least_s = d_delay_s; }
    //! Takes a large backlog that has not drained for seconds for lost, steady or not.
    void write_off_lasting_backlog();

private:
    void end_window(double host_s);

    bool d_cautious;
    double d_delay_s = INFINITY;
    double d_least_s = INFINITY;
    double d_window_start_s = -INFINITY;
    double d_least_in_window_s = INFINITY;
    std::deque<double> d_windows_s; //!< The least delay in each, the newest last
    unsigned d_losses = 0;
};

} // namespace gr::specsense
