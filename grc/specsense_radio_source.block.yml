id: specsense_radio_source
label: Radio Source
category: '[Spectrum Sensing]'
flags: [python, throttle]

parameters:
  - id: device
    label: Device
    dtype: string
    default: driver=specsense_sim
  - id: samp_rate
    label: Sample Rate (Hz)
    dtype: real
    default: samp_rate
  - id: center_freq
    label: Centre Frequency (Hz)
    dtype: real
    default: 100e6
  - id: gain
    label: Gain (dB)
    dtype: real
    default: '30'
  - id: antenna
    label: Antenna
    dtype: string
    default: ''
    hide: part

inputs:
  - id: command
    domain: message
    optional: true

outputs:
  - label: out
    domain: stream
    dtype: complex

asserts:
  - ${ samp_rate > 0 }
  - ${ center_freq >= 0 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.radio_source(
        device=${device},
        samp_rate=${samp_rate},
        center_freq=${center_freq},
        gain=${gain},
        antenna=${antenna},
    )
  callbacks:
    - set_samp_rate(${samp_rate})
    - set_center_freq(${center_freq})
    - set_gain(${gain})

documentation: |-
  Opens a radio through gr-soapy or gr-uhd, with automatic gain off, as `specsense live` does. GNU Radio's own sources work with the Sensor too.

  Device: as in driver=rtlsdr, driver=hackrf or driver=uhd,type=b200. driver=specsense_sim is a simulated radio. Left empty, it opens the only radio there is.
  The command port takes a dict with freq.

file_format: 1
