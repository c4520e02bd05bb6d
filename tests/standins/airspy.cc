// Stands in for libairspy: an Airspy R2 that gives complex floats.
#include "receiver.h"
#include "scenario.h"

#include <numeric>

using namespace standin;

namespace
{

constexpr int ERROR_NOT_FOUND = -5, ERROR_USB = -1000, TRANSFER_SAMPLES = 65536;
constexpr uint32_t RATES_HZ[] = {10'000'000, 2'500'000};
constexpr float NOISE_OF_FULL_SCALE = 0.003;

//! What each step of the R820T adds, in tenths of a dB.
struct stage {
    const char* name;
    int increments[16], step;
};
stage lna{"lna_step", {0, 9, 13, 40, 38, 13, 31, 22, 26, 31, 26, 14, 19, 5, 35, 0}, 0};
stage mixer{"mixer_step", {0, 5, 10, 10, 19, 9, 10, 25, 17, 10, 8, 16, 13, 6, 3, -8}, 0};
stage vga{"vga_step", {0, 26, 26, 30, 42, 35, 24, 13, 14, 32, 36, 34, 35, 37, 35, 36}, 0};
constexpr int USUAL_GAIN = 564; // Steps 9, 6 and 10

//! Laid out as in airspy.h.
struct usb_transfer {
    void *device, *context, *data;
    int count;
    uint64_t dropped;
    int sample_type;
};

receiver& board = *new receiver(0.005);

int set_stage(stage& changed, int step)
{
    note(changed.name, changed.step = std::min(step, 15));
    int gain = 0;
    for (const stage* each : {&lna, &mixer, &vga})
        gain += std::accumulate(each->increments, each->increments + each->step + 1, 0);
    board.set_gain((gain - USUAL_GAIN) / 10.0);
    return 0;
}

} // namespace

extern "C" {

int airspy_list_devices(uint64_t* serials, int room)
{
    const int count =
        asked().open_fault == "permission" ? 0 : asked().plugged_in("airspy");
    for (int i = 0; serials && i < std::min(count, room); i++)
        serials[i] = 0xa1 + i;
    return count;
}

int airspy_open(void** device)
{
    plan_transforms();
    *device = &board;
    return asked().plugged_in("airspy") && asked().open_fault.empty() ? 0
                                                                      : ERROR_NOT_FOUND;
}

int airspy_open_sn(void** device, uint64_t) { return airspy_open(device); }
int airspy_close(void*) { return 0; }

//! With no room, it gives their number.
int airspy_get_samplerates(void*, uint32_t* rates_hz, uint32_t room)
{
    if (room)
        std::copy_n(RATES_HZ, std::min<size_t>(room, std::size(RATES_HZ)), rates_hz);
    else
        *rates_hz = std::size(RATES_HZ);
    return 0;
}

int airspy_set_samplerate(void*, uint32_t rate_hz)
{
    note("rate_hz", rate_hz);
    if (rate_hz != board.rate_hz())
        board.set_rate(rate_hz,
                       {1.0 * rate_hz, {{0, 0}, {0.4, 0.3}, {0.5, 8}, {0.6, 70}}});
    return 0;
}

int airspy_set_freq(void*, uint32_t center_hz)
{
    return board.tune(center_hz) ? 0 : ERROR_USB;
}
int airspy_set_lna_gain(void*, uint8_t step) { return set_stage(lna, step); }
int airspy_set_mixer_gain(void*, uint8_t step) { return set_stage(mixer, step); }
int airspy_set_vga_gain(void*, uint8_t step) { return set_stage(vga, step); }

int airspy_start_rx(void* device, int (*callback)(usb_transfer*), void* context)
{
    board.start(TRANSFER_SAMPLES, [=](samples& captured) {
        for (auto& each : captured)
            each *= NOISE_OF_FULL_SCALE;
        usb_transfer transfer{device, context, captured.data(), TRANSFER_SAMPLES, 0, 0};
        if (callback(&transfer))
            board.cancel();
    });
    return 0;
}

int airspy_stop_rx(void*)
{
    board.stop();
    return 0;
}

int airspy_is_streaming(void*) { return board.streaming(); }

// Not modelled.
int airspy_set_lna_agc(void*, uint8_t) { return 0; }
int airspy_set_mixer_agc(void*, uint8_t) { return 0; }
int airspy_set_packing(void*, uint8_t) { return 0; }
int airspy_set_rf_bias(void*, uint8_t) { return 0; }
int airspy_set_sample_type(void*, int) { return 0; }

} // extern "C"
