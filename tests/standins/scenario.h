// What a test asks of the stand-ins. standin_support.py sets these variables.
#pragma once

#include <string>
#include <vector>

namespace standin
{

struct station {
    double center_hz, width_hz, snr_db;
};

struct scenario {
    std::string radio;             //!< STANDIN_RADIO: rtlsdr, hackrf or airspy
    std::string open_fault;        //!< STANDIN_OPEN_FAULT: busy, permission or kernel
    int count;                     //!< STANDIN_COUNT: dongles, all with one serial number
    std::vector<station> stations; //!< STANDIN_STATIONS: centre:width:SNR,...
    std::vector<double> failing_tunes; //!< STANDIN_FAILING_TUNES: counted from 1
    double hidden_filter_hz;           //!< STANDIN_FILTER_HZ: the driver is not told
    double unplug_s;                   //!< STANDIN_UNPLUG_S: after the first sample
    double crystal_ppm;                //!< STANDIN_PPM: positive if it runs fast
    double step_hz, step_db; //!< STANDIN_FLOOR_STEP: above which tuning, and how much

    //! How many radios of a kind are plugged in.
    int plugged_in(const std::string& kind) const { return kind == radio ? count : 0; }
};

const scenario& asked();

//! Adds a line to the file that STANDIN_LOG names.
void note(const char* setting, double value);

} // namespace standin
