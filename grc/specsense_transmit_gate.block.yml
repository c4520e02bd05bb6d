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
  - id: length_tag
    label: Length Tag
    dtype: string
    default: packet_len
  - id: ramp_samples
    label: Ramp (samples)
    dtype: int
    default: '128'
    hide: part
  - id: shared_clock
    label: Shared Sample Clock
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
  - id: idle_zeros
    label: Between Bursts
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: [Nothing, Zeros]
    hide: ${ 'all' if shared_clock == 'True' else 'part' }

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
  - ${ ramp_samples >= 0 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.transmit_gate(
        samp_rate=${samp_rate},
    % if tuning == 'gate':
        center_freq=${center_freq},
    % endif
        shared_clock=${shared_clock},
        length_tag=${length_tag},
        ramp_samples=${ramp_samples},
        idle_zeros=${idle_zeros},
    )

documentation: |-
  Sends its input in bursts while a grant from the Channel Picker is in force. It holds the input back when nothing is free, or the answer is unknown or stale. Put it last before the sink. Each burst has tx_sob, tx_eob and a length tag.

  Tuned By: either the radio follows the picker's commands, or it stays at Transmitter Centre while this block shifts the signal to the channel.
  Length Tag: the name of the tag that gives a packet's length at the input, and a burst's length at the output, in samples. Give a Soapy sink the same name, and see docs/live.md for a fault of that sink. A packet is sent whole, and must fit a grant. Untagged samples are cut to fit.
  Ramp: samples added before and after each burst, so that it does not splatter. Use 0 for packets that have their own ramps.
  Shared Sample Clock: output sample n is the sensor's sample n, as in a simulation. Grants then expire by sample count alone, and there are zeros between bursts. Put any Throttle after this block.
  Between Bursts: Zeros suits a sink that cannot send bursts. Leave that sink's length tag empty.

file_format: 1
