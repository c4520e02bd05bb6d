id: specsense_decide
label: Band Decisions
category: '[Spectrum Sensing]'
flags: [python]

parameters:
  - id: fft_size
    label: FFT Size
    dtype: int
    default: '1024'
  - id: model
    label: Model
    dtype: string
    default: field
    hide: ${ 'part' if model == 'field' else 'none' }
  - id: layout
    label: Bands
    dtype: enum
    default: equal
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
  - id: pfa
    label: False-Alarm Rate
    dtype: real
    default: 1e-3
  - id: live
    label: Live
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if live == 'True' else 'part' }
  - id: spectrum_bins
    label: Spectrum Bins
    dtype: int
    default: '0'
    hide: part
  - id: on_hold
    label: On Hold (s)
    category: Detection
    dtype: real
    default: '0'
    hide: part
  - id: off_hold
    label: Off Hold (s)
    category: Detection
    dtype: real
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
  - label: score
    domain: stream
    dtype: float
    vlen: ${ fft_size }
  - label: psd
    domain: stream
    dtype: float
    vlen: ${ fft_size }
  - label: floor
    domain: stream
    dtype: float
    vlen: ${ fft_size }
  - label: header
    domain: stream
    dtype: byte
    vlen: 128
  - label: slices
    domain: stream
    dtype: float
    vlen: ${ 4 * fft_size }
    optional: true

outputs:
  - id: occupancy
    domain: message
    optional: true
  - id: signals
    domain: message
    optional: true

asserts:
  - ${ 64 <= fft_size <= 262144 }
  - ${ layout != 'equal' or 1 <= bands <= 16384 }
  - ${ layout != 'raster' or channel_width > 0 }
  - ${ layout != 'plan' or len(plan) > 0 }
  - ${ layout != 'list' or len(channels) > 0 }
  - ${ 1e-9 <= pfa <= 0.5 }
  - ${ false_signal_interval > 0 }
  - ${ spectrum_bins >= 0 }
  - ${ on_hold >= 0 and off_hold >= 0 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.decide(
        fft_size=${fft_size},
        model=${model},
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
        ignore=${ignore},
        pfa=${pfa},
        false_signal_interval=${false_signal_interval},
        on_hold=${on_hold},
        off_hold=${off_hold},
        spectrum_bins=${spectrum_bins},
        level_offset=${level_offset},
        antenna_factor=${antenna_factor},
        live=${live},
    )
  callbacks:
    - set_pfa(${pfa})
    - set_hold(${on_hold}, ${off_hold})

documentation: |-
  Combines the Detector's scores for each band, and sends one occupancy message per frame. The signals port reports each transmission when it begins and when it ends. It is the Sensor's last stage. Take psd and slices from Welch PSD, and floor and header from Sensing Features. Without slices, a busy band counts as on the air for the whole frame.

  Bands: equal bands over the span, a raster (a regular grid) with one channel centred on the anchor, a built-in plan or CSV file, or a list of (low, high) or (low, high, name) tuples.
  Default Channel Width: the width of the channels for which the plan gives none.
  False-Alarm Rate: the probability that a free band is reported busy in one frame.
  Live: if a block that receives the messages falls far behind, drop messages instead of waiting for it.
  False-Signal Interval: on average, white noise causes at most one false signal in this many seconds. A shorter time finds fainter signals.
  Spectrum Bins: if not 0, adds a spectrum of this many bins to each message.
  On Hold: how long a signal must last before its band is reported busy.
  Off Hold: how long a band is still reported busy after its signal ends.
  Level Offset: the number of dB to add to dBFS to get dBm. With it, the messages have power_dbm. A single number applies only at the initial gain; a CSV file from `specsense calibrate` can cover several gains.
  Antenna Factor: in dB/m, as one number or a CSV file by frequency. With a level offset, it adds field_dbuv_m.

file_format: 1
