id: specsense_channel_squelch
label: Channel Squelch
category: '[Spectrum Sensing]'
flags: [python]

parameters:
  - id: samp_rate
    label: Sample Rate (Hz)
    dtype: real
    default: samp_rate
  - id: channel_freq
    label: Channel Centre (Hz)
    dtype: real
    default: '0'
  - id: channel_width
    label: Channel Width (Hz)
    dtype: real
    default: '12.5e3'
  - id: out_rate
    label: Output Rate (Hz)
    dtype: real
    default: '0'
  - id: margin
    label: Margin (s)
    dtype: real
    default: '0.002'
    hide: part
  - id: history
    label: History (s)
    dtype: real
    default: '3'
    hide: part
  - id: live
    label: Live
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
  - id: follow_tags
    label: Follow Tags
    dtype: enum
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part

inputs:
  - label: in
    domain: stream
    dtype: complex
  - id: occupancy
    domain: message

outputs:
  - label: out
    domain: stream
    dtype: complex

asserts:
  - ${ 0 < channel_width <= samp_rate }
  - ${ out_rate >= 0 }
  - ${ 0 <= margin <= 10 }
  - ${ history > 0 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.channel_squelch(
        samp_rate=${samp_rate},
        channel_freq=${channel_freq},
        channel_width=${channel_width},
        out_rate=${out_rate} or None,
        margin=${margin},
        history=${history},
        follow_tags=${follow_tags},
        live=${live},
    )

documentation: |-
  Passes one channel's samples while a transmission is in it, from the transmission's true start, and nothing otherwise. There is no threshold to set. Connect it to the same stream as the Sensor, and to the Sensor's occupancy port.

  The channel is shifted to 0 Hz, filtered and decimated. Each burst has the tags squelch_sob and squelch_eob, like those of Power Squelch, and the tag burst, which Tagged File Sink reads.

  Channel Centre: the frequency as the Sensor reports it, not an offset from the Sensor's centre frequency.
  Output Rate: the output's sample rate, rounded up to a rate that divides the input's. 0 gives at least three times the channel's width.
  Margin: seconds kept before and after each transmission.
  History: how many seconds of input to buffer while waiting for the Sensor to report a signal. Raise it if the Sensor's frames are longer than 20 ms.
  Live: choose Yes if the source is a radio. If a decoder cannot keep up, the block then drops samples and reports the loss, instead of stalling the radio.
  Follow Tags: use the same setting as on the Sensor.

file_format: 1
