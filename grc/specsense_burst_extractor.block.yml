id: specsense_burst_extractor
label: Burst Extractor
category: '[Spectrum Sensing]'
flags: [python]

parameters:
  - id: samp_rate
    label: Sample Rate (Hz)
    dtype: real
    default: samp_rate
  - id: out_rate
    label: Output Rate (Hz)
    dtype: real
    default: '0'
  - id: freq_range
    label: Frequencies (Hz)
    dtype: raw
    default: None
    hide: ${ 'none' if freq_range else 'part' }
  - id: width_range
    label: Widths (Hz)
    dtype: raw
    default: None
    hide: ${ 'none' if width_range else 'part' }
  - id: length_range
    label: Lengths (s)
    dtype: raw
    default: None
    hide: ${ 'none' if length_range else 'part' }
  - id: piece
    label: Longest Piece (s)
    dtype: real
    default: '1'
    hide: part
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
  - id: signals
    domain: message

outputs:
  - id: bursts
    domain: message

asserts:
  - ${ samp_rate > 0 }
  - ${ out_rate >= 0 }
  - ${ 0 <= margin <= 10 }
  - ${ history > 0 }
  - ${ piece > 0 }
  - ${ not freq_range or freq_range[0] < freq_range[1] }
  - ${ not width_range or width_range[0] < width_range[1] }
  - ${ not length_range or length_range[0] < length_range[1] }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.burst_extractor(
        samp_rate=${samp_rate},
        out_rate=${out_rate} or None,
        freq_range=${freq_range},
        width_range=${width_range},
        length_range=${length_range},
        piece=${piece},
        margin=${margin},
        history=${history},
        follow_tags=${follow_tags},
        live=${live},
    )

documentation: |-
  Sends each transmission's samples as a PDU: shifted to 0 Hz, filtered and decimated. Connect it to the same stream as the Sensor, and to the Sensor's signals port. The metadata has center_hz, bandwidth_hz, rate_hz and sample_start.

  Output Rate: the sample rate of every burst, rounded up to a rate that divides the input's. With 0, each burst gets at least three times its own bandwidth.
  Frequencies, Widths, Lengths: give (low, high) to extract only the transmissions in that range, or None to extract all.
  Longest Piece: a longer transmission is split into several PDUs, with no gap between them.
  Margin: seconds kept before and after each transmission.
  History: how many seconds of input to buffer while waiting for the Sensor to report a signal. Raise it if the Sensor's frames are longer than 20 ms.
  Live: choose Yes if the source is a radio. If a decoder cannot keep up, the block then drops samples and reports the loss, instead of stalling the radio.
  Follow Tags: use the same setting as on the Sensor.

file_format: 1
