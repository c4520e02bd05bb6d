// Stands in for librtlsdr: a dongle with an R820T, wired for direct sampling.
#include "receiver.h"
#include "scenario.h"

#include <cstring>

using namespace standin;

namespace
{

constexpr int ERROR_ACCESS = -3, ERROR_BUSY = -6, ERROR_PIPE = -9; // Those of libusb
constexpr int R820T = 5, USUAL_GAIN = 297;                         // In tenths of a dB
constexpr int GAINS[] = {0,   9,   14,  27,  37,  77,  87,  125, 144, 157,
                         166, 197, 207, 229, 254, 280, 297, 328, 338, 364,
                         372, 386, 402, 421, 434, 439, 445, 480, 496};
constexpr uint32_t LOWEST_TUNER_HZ = 24'000'000;
constexpr char SERIAL[] = "00000001";

receiver& dongle = *new receiver(0.025);
uint32_t center_hz;
int correction_ppm, direct_sampling, gain = USUAL_GAIN;

void apply_gain() { dongle.set_gain(direct_sampling ? 0 : (gain - USUAL_GAIN) / 10.0); }

} // namespace

extern "C" {

uint32_t rtlsdr_get_device_count() { return asked().plugged_in("rtlsdr"); }
const char* rtlsdr_get_device_name(uint32_t) { return "Generic RTL2832U OEM"; }

int rtlsdr_get_device_usb_strings(uint32_t, char* maker, char* product, char* serial)
{
    if (asked().open_fault == "permission")
        return ERROR_ACCESS;
    std::strcpy(maker, "Realtek");
    std::strcpy(product, "RTL2838UHIDIR");
    std::strcpy(serial, SERIAL);
    return 0;
}

int rtlsdr_get_index_by_serial(const char* serial)
{
    return rtlsdr_get_device_count() && !std::strcmp(serial, SERIAL) ? 0 : -3;
}

int rtlsdr_open(void** device, uint32_t index)
{
    if (index >= rtlsdr_get_device_count())
        return -1;
    if (!asked().open_fault.empty())
        return asked().open_fault == "permission" ? ERROR_ACCESS : ERROR_BUSY;
    note("index", index);
    plan_transforms();
    *device = &dongle;
    return 0;
}

int rtlsdr_close(void*) { return 0; }
int rtlsdr_get_tuner_type(void*) { return R820T; }

int rtlsdr_get_tuner_gains(void*, int* gains)
{
    if (gains)
        std::copy(std::begin(GAINS), std::end(GAINS), gains);
    return std::size(GAINS);
}

//! The tuner takes the first of its gains that is no lower.
int rtlsdr_set_tuner_gain(void*, int wanted)
{
    gain = *std::lower_bound(std::begin(GAINS), std::end(GAINS) - 1, wanted);
    note("gain_db", gain / 10.0);
    apply_gain();
    return 0;
}

int rtlsdr_get_tuner_gain(void*) { return gain; }

int rtlsdr_set_tuner_gain_mode(void*, int manual)
{
    note("manual_gain", manual);
    return 0;
}

int rtlsdr_set_direct_sampling(void*, int branch)
{
    note("direct_sampling", direct_sampling = branch);
    apply_gain();
    return 0;
}

int rtlsdr_set_center_freq(void*, uint32_t wanted_hz)
{
    const bool can_lock = direct_sampling || wanted_hz >= LOWEST_TUNER_HZ;
    center_hz = can_lock && dongle.tune(wanted_hz, correction_ppm) ? wanted_hz : 0;
    return center_hz == wanted_hz ? 0 : ERROR_PIPE;
}

uint32_t rtlsdr_get_center_freq(void*) { return center_hz; }

int rtlsdr_set_freq_correction(void* device, int ppm)
{
    if (ppm == correction_ppm)
        return -2;
    note("correction_ppm", correction_ppm = ppm);
    return center_hz ? rtlsdr_set_center_freq(device, center_hz) : 0;
}

int rtlsdr_get_freq_correction(void*) { return correction_ppm; }

int rtlsdr_set_sample_rate(void*, uint32_t rate_hz)
{
    note("rate_hz", rate_hz);
    dongle.set_rate(rate_hz,
                    {1.0 * rate_hz,
                     {{0, 0}, {0.35, 0.3}, {0.42, 2}, {0.5, 8}, {0.65, 45}, {0.8, 70}}});
    return 0;
}

uint32_t rtlsdr_get_sample_rate(void*) { return dongle.rate_hz(); }

int rtlsdr_reset_buffer(void*)
{
    dongle.reset();
    return 0;
}

int rtlsdr_read_sync(void*, uint8_t* bytes, int length, int* got)
{
    to_bytes(dongle.read(length / 2), 127.4f, bytes);
    *got = length;
    return 0;
}

int rtlsdr_read_async(void*,
                      void (*callback)(uint8_t*, uint32_t, void*),
                      void* context,
                      uint32_t,
                      uint32_t length)
{
    std::vector<uint8_t> bytes(length ? length : 262144);
    note("transfer_bytes", bytes.size());
    dongle.stream(bytes.size() / 2, [&](samples& transfer) {
        to_bytes(transfer, 127.4f, bytes.data());
        callback(bytes.data(), bytes.size(), context);
    });
    return 0;
}

int rtlsdr_cancel_async(void*)
{
    dongle.cancel();
    return 0;
}

// Not modelled.
int rtlsdr_set_agc_mode(void*, int) { return 0; }
int rtlsdr_set_bias_tee(void*, int) { return 0; }
int rtlsdr_set_offset_tuning(void*, int) { return 0; }
int rtlsdr_set_testmode(void*, int) { return 0; }
int rtlsdr_set_tuner_bandwidth(void*, uint32_t) { return 0; }
int rtlsdr_set_tuner_if_gain(void*, int, int) { return 0; }

} // extern "C"
