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
    dtype: raw
    default: None
  - id: ppm
    label: Tuning Error (ppm)
    dtype: real
    default: '0'
    hide: part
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
  - ${ abs(ppm) <= 1000 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.radio_source(
        device=${device},
        samp_rate=${samp_rate},
        center_freq=${center_freq},
        gain=${gain},
        antenna=${antenna},
        ppm=${ppm},
    )
  callbacks:
    - set_samp_rate(${samp_rate})
    - set_center_freq(${center_freq})
    - set_gain(${gain})

documentation: |-
  Opens a radio through gr-soapy or gr-uhd, with automatic gain off, as `specsense live` does. GNU Radio's own sources work with the Sensor too.

  Device: for example driver=rtlsdr, driver=hackrf or driver=uhd,type=b200. driver=specsense_sim is a simulated radio. If only one radio is plugged in, you can leave this empty.
  For an RTL-SDR's direct sampling, add direct_samp=2.
  Gain: a number of dB, stages as in "LNA=16,VGA=20", or None for a moderate gain.
  Tuning Error: the frequency error of the radio's oscillator; positive if it runs fast.
  The command port takes a dict with freq, gain or rate. A failed retune is tried three times and never ends the run; a tag then tells the Sensor where the radio still is.

file_format: 1
