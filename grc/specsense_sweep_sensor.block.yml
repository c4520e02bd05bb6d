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
    label: Default Channel Width (Hz)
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
    label: Frames per Hop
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
  Retunes a radio across a range, and sends one occupancy message per sweep. The first sweep only measures the noise floor, so its bands are unknown. The signals port reports each transmission when it begins and when it ends.

  Connect the source straight to this block. If it is a Radio Source, give its ID on the Radio tab: the hops then match that radio's passband, and the sweep runs as fast as the radio allows. For any other source, connect command to its command or cmd port, and turn its automatic gain off.

  More Ranges: a list such as [(433e6, 435e6)], which the same sweep visits too.
  Bands: equal bands over each range, a raster (a regular grid) with one channel centred on the anchor, a built-in plan or CSV file, or a list of (low, high) or (low, high, name) tuples.
  Default Channel Width: the width of the channels for which the plan gives none.
  Frame Length: 0 gives 10 ms, or longer if narrow bands need it.
  Frames per Hop: the dwell time, as a number of frames.
  False-Alarm Rate: the probability that a free band is reported busy in one sweep.
  False-Signal Interval: on average, white noise causes at most one false signal in this many seconds. A shorter time finds fainter signals.
  Spectrum Bins: if not 0, adds a spectrum to each message, with this many bins for each hop; 512 suits the Occupancy Display.
  Settling: how many seconds of samples to ignore after a retune, in addition to those already queued. Raise it if a copy of a signal appears one hop higher.
  Usable Share of the Span: the radio's passband as a fraction of the sample rate, such as 0.75. With 0, each hop takes the middle 70%.
  Radio Gain: this is written in the messages, and selects the rows of a level table. 0 means that the gain is not known.
  Level Offset: the number of dB to add to dBFS to get dBm. With it, the messages have power_dbm. Give one number, or a CSV file from `specsense calibrate`.
  Antenna Factor: in dB/m, as one number or a CSV file by frequency. With a level offset, it adds field_dbuv_m.

file_format: 1
