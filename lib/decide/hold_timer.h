// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

namespace gr::specsense
{

//! Delays a band's changes of state. Only the time for which it is told counts.
class hold_timer
{
public:
    bool is_busy() const { return d_busy; }

    void observe(bool looks_busy, double frame_s, double on_hold_s, double off_hold_s)
    {
        d_contrary_s = looks_busy == d_busy ? 0 : d_contrary_s + frame_s;
        const double slack_s = 1e-3 * frame_s;
        if (looks_busy ? d_contrary_s > on_hold_s - slack_s
                       : d_contrary_s > off_hold_s + slack_s) {
            d_busy = looks_busy;
            d_contrary_s = 0;
        }
    }

private:
    bool d_busy = false;
    double d_contrary_s = 0; //!< For which it has looked the other way
};

} // namespace gr::specsense
