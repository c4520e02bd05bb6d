id: specsense_sweep_sensor
label: Sweep Sensor
category: '[Spectrum Sensing]'
flags: [python]

parameters:
  - id: samp_rate
    label: Sample Rate (Hz)
    dtype: real
    default: samp_rate
  - id: low_freq
    label: From (Hz)
    dtype: real
    default: 88e6
  - id: high_freq
    label: To (Hz)
    dtype: real
    default: 108e6
  - id: other_ranges
    label: More Ranges (low, high in Hz)
    dtype: raw
    default: '[]'
    hide: ${ 'none' if other_ranges else 'part' }
  - id: layout
    label: Bands
    dtype: enum
    default: raster
    options: [equal, raster, plan, list]
    option_labels: [Equal bands, Channel raster, Named plan or CSV, List of channels]
    hide: part
  - id: bands
    label: Number of Bands
    dtype: int
    default: '16'
    hide: ${ 'none' if layout == 'equal' else 'all' }
  - id: channel_width
    label: Channel Width (Hz)
    dtype: real
    default: 200e3
    hide: ${ 'none' if layout == 'raster' else 'all' }
  - id: channel_anchor
    label: Channel Anchor (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if layout == 'raster' else 'all' }
  - id: plan
    label: Plan Name or File
    dtype: string
    default: ''
    hide: ${ 'none' if layout == 'plan' else 'all' }
  - id: plan_width
    label: Width If Unlisted (Hz)
    dtype: real
    default: '0'
    hide: ${ 'part' if layout == 'plan' else 'all' }
  - id: channels
    label: Channels (low, high in Hz)
    dtype: raw
    default: '[(99.9e6, 100.1e6)]'
    hide: ${ 'none' if layout == 'list' else 'all' }
  - id: integration
    label: Frame Length (s)
    dtype: real
    default: '0'
    hide: ${ 'none' if integration else 'part' }
  - id: dwell_frames
    label: Frames a Visit
    dtype: int
    default: '1'
    hide: part
  - id: pfa
    label: False-Alarm Rate
    dtype: real
    default: 1e-3
  - id: spectrum_bins
    label: Spectrum Bins
    dtype: int
    default: '0'
    hide: part
  - id: model
    label: Model
    category: Detection
    dtype: string
    default: field
    hide: ${ 'part' if model == 'field' else 'none' }
  - id: provider
    label: ONNX Runtime Provider
    category: Detection
    dtype: string
    default: CPUExecutionProvider
    hide: part
  - id: fft_size
    label: FFT Size
    category: Detection
    dtype: int
    default: '0'
    hide: part
  - id: false_signal_interval
    label: False-Signal Interval (s)
    category: Detection
    dtype: real
    default: '600'
    hide: part
  - id: ignore
    label: Ignore (low, high in Hz)
    category: Detection
    dtype: raw
    default: '[]'
    hide: part
  - id: radio
    label: Radio Source ID
    category: Radio
    dtype: string
    default: ''
    hide: part
  - id: settling
    label: Settling (s)
    category: Radio
    dtype: real
    default: '0.08'
    hide: ${ 'all' if radio else 'part' }
  - id: usable_share
    label: Usable Share of the Span
    category: Radio
    dtype: real
    default: '0'
    hide: part
  - id: gain
    label: Radio Gain (dB)
    category: Radio
    dtype: real
    default: '0'
    hide: part
  - id: level_offset
    label: Level Offset (dB or File)
    category: Levels
    dtype: string
    default: ''
    hide: part
  - id: antenna_factor
    label: Antenna Factor (dB/m or File)
    category: Levels
    dtype: string
    default: ''
    hide: part

inputs:
  - label: in
    domain: stream
    dtype: complex

outputs:
  - id: occupancy
    domain: message
    optional: true
  - id: command
    domain: message
    optional: ${ len(radio) > 0 }
  - id: signals
    domain: message
    optional: true

asserts:
  - ${ samp_rate > 0 }
  - ${ low_freq < high_freq }
  - ${ layout != 'equal' or 1 <= bands <= 16384 }
  - ${ layout != 'raster' or channel_width > 0 }
  - ${ layout != 'plan' or len(plan) > 0 }
  - ${ layout != 'list' or len(channels) > 0 }
  - ${ integration >= 0 }
  - ${ 1 <= dwell_frames <= 1000 }
  - ${ 1e-9 <= pfa <= 0.5 }
  - ${ false_signal_interval > 0 }
  - ${ spectrum_bins >= 0 }
  - ${ fft_size == 0 or 64 <= fft_size <= 262144 }
  - ${ 0 <= settling <= 60 }
  - ${ 0 <= usable_share <= 1 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.sweep_sensor(
        samp_rate=${samp_rate},
        low_freq=${low_freq},
        high_freq=${high_freq},
        other_ranges=${other_ranges},
    % if layout == 'equal':
        bands=${bands},
    % elif layout == 'raster':
        channel_width=${channel_width},
        channel_anchor=${channel_anchor},
    % elif layout == 'plan':
        channel_width=${plan_width},
        plan=${plan},
    % else:
        plan=${channels},
    % endif
        integration=${integration} or None,
        fft_size=${fft_size} or None,
        dwell_frames=${dwell_frames},
        pfa=${pfa},
        false_signal_interval=${false_signal_interval},
        model=${model},
        provider=${provider},
        ignore=${ignore},
    % if not radio.strip('\'"'):
        settling=${settling},
    % endif
        usable_share=${usable_share} or None,
        gain=${gain} or None,
    % if radio.strip('\'"'):
        radio=self.${radio.strip('\'"')},
    % endif
        spectrum_bins=${spectrum_bins},
        level_offset=${level_offset},
        antenna_factor=${antenna_factor},
    )
  callbacks:
    - set_pfa(${pfa})

documentation: |-
  Retunes a radio across a range, and sends one occupancy message a sweep. The first sweep learns the noise floor, and is unknown. The signals port tells of each transmission as it begins and as it ends.

  Connect the source straight to this block. If it is a Radio Source, give its ID on the Radio tab: the sweep then suits that radio's filter, and is as fast as it allows. For any other source, connect command to its command or cmd port, and turn its automatic gain off.

  More Ranges: a list such as [(433e6, 435e6)], which the same sweep visits too.
  Bands: equal bands over each range, a raster with one channel centred on the anchor, a built-in plan or CSV file, or a list of (low, high) or (low, high, name) tuples.
  Frame Length: 0 gives 10 ms, or longer if narrow bands need it.
  Frames a Visit: how long each hop is watched.
  False-Alarm Rate: for each band and sweep.
  False-Signal Interval: white noise makes at most one signal in this many seconds, on average. A shorter time finds fainter signals.
  Spectrum Bins: for each hop; 512 suits the Occupancy Display.
  Settling: seconds after a retune that are not trusted, beyond what is queued. Raise it if a station shows again one hop higher.
  Usable Share of the Span: what the radio's filter passes, such as 0.75. With 0, each hop takes the middle 70%.
  Radio Gain: it is written in the messages, and picks the rows of a level table. 0 means that it is not known.
  Level Offset: dBm less dBFS, which adds power_dbm to the messages. It is one number, or a CSV file from `specsense calibrate`.
  Antenna Factor: in dB/m, as one number or a CSV file by frequency. With a level offset, it adds field_dbuv_m.

file_format: 1
