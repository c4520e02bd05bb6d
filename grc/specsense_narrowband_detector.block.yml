id: specsense_narrowband_detector
label: Narrowband Detector
category: '[Spectrum Sensing]'
flags: [python]

parameters:
- id: samp_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: center_freq
  label: Centre Frequency (Hz)
  dtype: real
  default: '0'
- id: noise_from
  label: Noise Level
  dtype: enum
  default: told
  options: [told, shown]
  option_labels: [Known, From a quiet start]
- id: noise_db
  label: Noise in Band (dBFS)
  dtype: raw
  default: None
  hide: ${ 'none' if noise_from == 'told' else 'all' }
- id: quiet_time
  label: Quiet Time (s)
  dtype: real
  default: 250e3 / samp_rate
  hide: ${ 'none' if noise_from == 'shown' else 'all' }
- id: pfa
  label: False-Alarm Rate
  dtype: real
  default: '1e-3'
- id: follow_tags
  label: Follow Tags
  dtype: bool
  default: 'True'
  hide: part
- id: live
  label: Live
  dtype: enum
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: ${ 'none' if live == 'True' else 'part' }
- id: model
  label: Model File
  dtype: file_open
  default: ''
  hide: part

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: message
  id: occupancy
  optional: true

asserts:
- ${ samp_rate > 0 }
- ${ 0 < pfa <= 0.5 }
- ${ noise_from == 'shown' or noise_db is not None }
- ${ noise_from == 'told' or quiet_time * samp_rate >= 44200 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.narrowband_detector(
        ${samp_rate},
        ${center_freq},
    % if noise_from == 'told':
        noise_db=${noise_db},
    % else:
        quiet_time=${quiet_time},
    % endif
        pfa=${pfa},
        follow_tags=${follow_tags},
        live=${live},
        model=${model})
  callbacks:
  - set_center_freq(${center_freq})
  - set_pfa(${pfa})
  - ${ 'set_noise_db(%s)' % noise_db if noise_from == 'told' else 'learn_noise(%s)' % quiet_time }

documentation: |-
  Tells whether one channel is in use, with a neural network that reads IQ. It sends the Sensor's
  occupancy message, for one band, every 221 samples.

  The band is at the centre of the span, and 0.135 of the sample rate wide: that of QPSK at ten samples
  a symbol. Bring your channel there with a Frequency Xlating FIR Filter. Tune the radio a little to one
  side, or its DC offset would count as a signal. Then turn Follow Tags off, since the radio's rx_freq
  tag is not the channel's frequency.

  Noise Level: give the noise power within that band, or a time at the start in which the band is
  known to be free. Frames in that time are reported unknown. It must span at least 44,200 samples.

  False-Alarm Rate: the share of free frames that are reported busy.

  Live: choose Yes if the source is a radio. Frames then carry the host's time, and messages are dropped and
  counted when their receiver cannot keep up.

  Model File: empty for the shipped CNN, or a file from `specsense reproduce narrowband --export`.

file_format: 1
