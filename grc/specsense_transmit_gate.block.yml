id: specsense_transmit_gate
label: Transmit Gate
category: '[Spectrum Sensing]'
flags: [python]

parameters:
  - id: samp_rate
    label: Sample Rate (Hz)
    dtype: real
    default: samp_rate
  - id: tuning
    label: Tuned By
    dtype: enum
    default: radio
    options: [radio, gate]
    option_labels: [The radio, This block]
  - id: center_freq
    label: Transmitter Centre (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if tuning == 'gate' else 'all' }
  - id: shared_clock
    label: Shared Sample Clock
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part

inputs:
  - label: in
    domain: stream
    dtype: complex
  - id: grant
    domain: message

outputs:
  - label: out
    domain: stream
    dtype: complex

asserts:
  - ${ samp_rate > 0 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.transmit_gate(
        samp_rate=${samp_rate},
    % if tuning == 'gate':
        center_freq=${center_freq},
    % endif
        shared_clock=${shared_clock},
    )

documentation: |-
  Passes samples while a grant from the Channel Picker is in force, and zeros otherwise: when nothing is free, or the answer is unknown or stale. Put it last before the sink.

  Tuned By: the radio follows the picker's commands, or stays at Transmitter Centre while this block shifts the signal to the channel.
  Shared Sample Clock: sample n here is the sensor's sample n, as in a simulation. Grants then run out by count alone.

file_format: 1
