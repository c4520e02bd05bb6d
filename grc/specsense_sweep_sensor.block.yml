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
    default: '3'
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
  - id: settling
    label: Settling (s)
    category: Radio
    dtype: real
    default: '0.08'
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

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.sweep_sensor(
        samp_rate=${samp_rate},
        low_freq=${low_freq},
        high_freq=${high_freq},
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
        settling=${settling},
        spectrum_bins=${spectrum_bins},
    )
  callbacks:
    - set_pfa(${pfa})

documentation: |-
  Retunes a radio across a range, and sends one occupancy message a sweep. The first sweep learns the noise floor, and is unknown. The signals port tells of each transmission as it begins and as it ends.

  Connect the source straight to this block, and command to the source's command or cmd port. Turn the radio's automatic gain off.

  Bands: equal bands over the range, a raster with one channel centred on the anchor, a built-in plan or CSV file, or a list of (low, high) or (low, high, name) tuples.
  Frame Length: 0 gives 10 ms, or longer if narrow bands need it.
  Frames a Visit: how long each hop is watched.
  False-Alarm Rate: for each band and sweep.
  False-Signal Interval: white noise makes at most one signal in this many seconds, on average. A shorter time finds fainter signals.
  Spectrum Bins: for each hop; 512 suits the Occupancy Display.
  Settling: seconds after a retune that are not trusted, beyond what is queued. Raise it if a station shows again one hop higher.

file_format: 1
