// Stands in for libhackrf: a HackRF One. The real library still names errors and boards,
// and rounds the widths of filters.
#include "receiver.h"
#include "scenario.h"

#include <cstring>

using namespace standin;

namespace
{

constexpr int ERROR_PARAMETER = -2, ERROR_USB = -1000, STREAMING_STOPPED = -1003;
constexpr int TRANSFER_BYTES = 262144, USUAL_GAIN_DB = 32, AMPLIFIER_DB = 14;
constexpr double FILTERS_MHZ[] = {1.75, 2.5, 3.5, 5, 5.5, 6, 7, 8, 9, 10, 12, 14, 15};

// These three are laid out as in hackrf.h.
struct device_list {
    char** serials;
    int *board_ids, *usb_indices;
    int count;
    void** usb_devices;
    int usb_count;
};
struct part_and_serial {
    uint32_t part[2], serial[4];
};
struct usb_transfer {
    void* device;
    uint8_t* bytes;
    int length, valid_length;
    void *receive_context, *transmit_context;
};

receiver& board = *new receiver(0.001);
double rate_hz = 10e6;
int lna_db = 16, vga_db = 16, amplifier_db;

int set_stage(const char* name, int& stage_db, int wanted_db, int highest_db)
{
    if (wanted_db > highest_db)
        return ERROR_PARAMETER;
    note(name, stage_db = wanted_db);
    board.set_gain(lna_db + vga_db + amplifier_db - USUAL_GAIN_DB);
    return 0;
}

int open_board(void** device)
{
    plan_transforms();
    *device = &board;
    return asked().plugged_in("hackrf") && asked().open_fault.empty() ? 0 : ERROR_USB;
}

} // namespace

extern "C" {

int hackrf_init() { return 0; }
int hackrf_exit() { return 0; }

device_list* hackrf_device_list()
{
    auto* list = new device_list{};
    list->count = list->usb_count = asked().plugged_in("hackrf");
    return list;
}

void hackrf_device_list_free(device_list* list) { delete list; }

int hackrf_device_list_open(device_list*, int, void** device)
{
    const int error = open_board(device);
    if (error)
        *device = nullptr; // The module looks only at this
    return error;
}

int hackrf_open_by_serial(const char*, void** device) { return open_board(device); }
int hackrf_close(void*) { return 0; }

int hackrf_board_id_read(void*, uint8_t* id)
{
    *id = 2;
    return 0;
}

int hackrf_version_string_read(void*, char* version, uint8_t length)
{
    std::strncpy(version, "stand-in", length);
    return 0;
}

int hackrf_board_partid_serialno_read(void*, part_and_serial* numbers)
{
    *numbers = {{1, 1}, {0, 0, 0, 1}};
    return 0;
}

int hackrf_si5351c_read(void*, uint16_t, uint16_t* value)
{
    *value = 0x51; // The clock is internal
    return 0;
}

int hackrf_set_lna_gain(void*, uint32_t db)
{
    return set_stage("lna_db", lna_db, db / 8 * 8, 40);
}
int hackrf_set_vga_gain(void*, uint32_t db)
{
    return set_stage("vga_db", vga_db, db / 2 * 2, 62);
}

int hackrf_set_amp_enable(void*, uint8_t on)
{
    return set_stage("amplifier_db", amplifier_db, on ? AMPLIFIER_DB : 0, AMPLIFIER_DB);
}

int hackrf_set_freq(void*, uint64_t center_hz)
{
    return board.tune(center_hz) ? 0 : ERROR_USB;
}

//! At 1.75 MHz the MAX2837 is 4, 33 and 60 dB down at 1, 2 and 2.8 MHz from the centre.
int hackrf_set_baseband_filter_bandwidth(void*, uint32_t width_hz)
{
    note("filter_hz", width_hz);
    board.set_rate(
        rate_hz,
        {width_hz / 1.75,
         {{0, 0}, {0.7, 0.3}, {0.875, 2}, {1, 4}, {2, 33}, {2.8, 60}, {4, 90}}});
    return 0;
}

//! The library also sets the widest filter within three quarters of the rate.
int hackrf_set_sample_rate(void* device, double wanted_hz)
{
    note("rate_hz", rate_hz = wanted_hz);
    const double* wider =
        std::upper_bound(FILTERS_MHZ + 1, std::end(FILTERS_MHZ), 0.75 * rate_hz / 1e6);
    return hackrf_set_baseband_filter_bandwidth(device, wider[-1] * 1e6);
}

int hackrf_start_rx(void* device, int (*callback)(usb_transfer*), void* context)
{
    board.start(TRANSFER_BYTES / 2, [=](samples& captured) {
        static uint8_t bytes[TRANSFER_BYTES];
        to_bytes(captured, 128, bytes);
        for (uint8_t& each : bytes)
            each ^= 0x80; // To two's complement
        usb_transfer transfer{
            device, bytes, TRANSFER_BYTES, TRANSFER_BYTES, context, nullptr};
        if (callback(&transfer))
            board.cancel();
    });
    return 0;
}

//! The firmware turns the amplifier off with the stream.
int hackrf_stop_rx(void* device)
{
    board.stop();
    return amplifier_db ? hackrf_set_amp_enable(device, false) : 0;
}

int hackrf_is_streaming(void*) { return board.streaming() ? 1 : STREAMING_STOPPED; }

// Not modelled.
int hackrf_set_antenna_enable(void*, uint8_t) { return 0; }
int hackrf_set_txvga_gain(void*, uint32_t) { return 0; }
int hackrf_start_tx(void*, void*, void*) { return ERROR_USB; }
int hackrf_stop_tx(void*) { return 0; }

} // extern "C"
