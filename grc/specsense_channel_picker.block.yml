id: specsense_channel_picker
label: Channel Picker
category: '[Spectrum Sensing]'
flags: [python]

parameters:
  - id: min_idle
    label: Minimum Idle Time (s)
    dtype: real
    default: '0.1'
  - id: duty_window
    label: Duty Window (s)
    dtype: real
    default: '10'
  - id: talk_frames
    label: Frames per Grant
    dtype: int
    default: '2'
  - id: blank_own
    label: Blank Own Signal
    dtype: enum
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: none
  - id: blank_tail
    label: Blanking Tail (s)
    dtype: real
    default: '0.02'
    hide: ${ 'part' if blank_own == 'True' else 'all' }
  - id: blank_neighbours
    label: Blanked Neighbours
    dtype: int
    default: '1'
    hide: ${ 'part' if blank_own == 'True' else 'all' }
  - id: allowed
    label: Allowed (low, high in Hz)
    dtype: raw
    default: '[]'
    hide: part

inputs:
  - id: in
    domain: message

outputs:
  - id: grant
    domain: message
    optional: true
  - id: command
    domain: message
    optional: true

asserts:
  - ${ min_idle >= 0 }
  - ${ duty_window > 0 }
  - ${ talk_frames >= 1 }
  - ${ blank_tail >= 0 and blank_neighbours >= 0 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.channel_picker(
        min_idle=${min_idle},
        duty_window=${duty_window},
        talk_frames=${talk_frames},
        blank_own=${blank_own},
        blank_tail=${blank_tail},
        blank_neighbours=${blank_neighbours},
        allowed=${allowed},
    )
  callbacks:
    - set_min_idle(${min_idle})

documentation: |-
  Picks the free channel with the lowest recent duty cycle, and keeps it while it stays free. Connect command to a UHD or Soapy sink, and grant to a Transmit Gate before that sink.

  Minimum Idle Time: how long a channel must have been seen free.
  Duty Window: the time constant of the moving average that gives the duty cycle.
  Frames per Grant: how long the transmitter may send after one decision.
  Blank Own Signal: if the sensor can hear the transmitter, choose Yes. Frames within a grant then do not make its channel count as busy, and a silent frame follows each grant.
  Blanking Tail: the delay from the gate to the air and back to the sensor.
  Blanked Neighbours: how many channels on each side the transmitter's skirts reach.
  Allowed: only channels within these ranges are used; empty allows all.

file_format: 1
