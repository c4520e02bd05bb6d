id: specsense_sensor
label: Sensor
category: '[Spectrum Sensing]'
flags: [python]

parameters:
  - id: format
    label: Input Type
    dtype: enum
    default: cf32
    options: [cf32, ci16, ci8, cu8]
    option_labels: [Complex float, Complex int16, Complex int8, Complex uint8]
    option_attributes:
      dtype: [complex, sc16, sc8, sc8]
    hide: part
  - id: samp_rate
    label: Sample Rate (Hz)
    dtype: real
    default: samp_rate
  - id: center_freq
    label: Centre Frequency (Hz)
    dtype: real
    default: '0'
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
  - id: integration
    label: Frame Length (s)
    dtype: real
    default: '0'
    hide: ${ 'none' if integration else 'part' }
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
  - id: baseline
    label: Baseline File
    category: Detection
    dtype: file_open
    default: ''
    hide: part
  - id: fixed_gain
    label: Fixed Gain
    category: Detection
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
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
  - id: radio
    label: Radio Source ID
    category: Radio
    dtype: string
    default: ''
    hide: part
  - id: gain
    label: Radio Gain (dB)
    category: Radio
    dtype: real
    default: '0'
    hide: part
  - id: settling
    label: Settling (s)
    category: Radio
    dtype: real
    default: '0.05'
    hide: part
  - id: follow_tags
    label: Follow Tags
    category: Radio
    dtype: enum
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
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
    dtype: ${ format.dtype }
  - id: command
    domain: message
    optional: true

outputs:
  - id: occupancy
    domain: message
    optional: true
  - id: signals
    domain: message
    optional: true

asserts:
  - ${ samp_rate > 0 }
  - ${ layout != 'equal' or 1 <= bands <= 16384 }
  - ${ layout != 'raster' or channel_width > 0 }
  - ${ layout != 'plan' or len(plan) > 0 }
  - ${ layout != 'list' or len(channels) > 0 }
  - ${ integration >= 0 }
  - ${ 1e-9 <= pfa <= 0.5 }
  - ${ false_signal_interval > 0 }
  - ${ spectrum_bins >= 0 }
  - ${ fft_size == 0 or 64 <= fft_size <= 262144 }
  - ${ on_hold >= 0 and off_hold >= 0 }
  - ${ 0 <= settling <= 60 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.sensor(
        samp_rate=${samp_rate},
        center_freq=${center_freq},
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
        baseline=${baseline} or None,
        pfa=${pfa},
        false_signal_interval=${false_signal_interval},
        model=${model},
        provider=${provider},
        ignore=${ignore},
        gain=${gain} or None,
    % if radio.strip('\'"'):
        radio=self.${radio.strip('\'"')},
    % endif
        fixed_gain=${fixed_gain},
        on_hold=${on_hold},
        off_hold=${off_hold},
        settling=${settling},
        follow_tags=${follow_tags},
        live=${live},
        spectrum_bins=${spectrum_bins},
        level_offset=${level_offset},
        antenna_factor=${antenna_factor},
        format='${format}',
    )
  callbacks:
    - set_samp_rate(${samp_rate})
    - set_center_freq(${center_freq})
    - set_gain(${gain})
    - set_pfa(${pfa})
    - set_hold(${on_hold}, ${off_hold})

documentation: |-
  Reports whether each band is busy, free or unknown, in one occupancy message per frame. It needs only the sample rate. The signals port reports each transmission when it begins and when it ends, and feeds the Burst Extractor.

  Bands: equal bands over the span, a raster (a regular grid) with one channel centred on the anchor, a built-in plan or CSV file, or a list of (low, high) or (low, high, name) tuples.
  Default Channel Width: the width of the channels for which the plan gives none.
  Frame Length: seconds for each decision; 0 gives 10 ms, or longer if narrow bands need it.
  False-Alarm Rate: the probability that a free band is reported busy in one frame. There is no threshold to set.
  Live: choose Yes if the source is a radio. Frames then carry the host's time, and are dropped and counted when the machine cannot keep up.
  False-Signal Interval: on average, white noise causes at most one false signal in this many seconds. A shorter time finds fainter signals.
  Spectrum Bins: if not 0, adds a spectrum of this many bins to each message; 512 suits the Occupancy Display.
  Model: field, energy, paper or an .onnx file.
  FFT Size: 0 chooses it from the narrowest band.
  Baseline File: the receiver's noise floor and spurs, as measured by `specsense baseline`.
  Fixed Gain: choose Yes if the receiver's gain never changes (AGC is off). A rise in power across the whole span is then treated as a signal.
  On Hold: how long a signal must last before its band is reported busy.
  Off Hold: how long a band is still reported busy after its signal ends.
  Ignore: bands that touch these ranges are unknown.
  Centre Frequency, Sample Rate and Radio Gain: use the same variables as the source, so that a slider retunes both. The block keeps a separate noise floor for each gain. An initial Radio Gain of 0 means that the gain is not known. The command port takes freq, rate and gain in a dict or a pair.
  Radio Source ID: the ID of the Radio Source that feeds this block. The Sensor then makes a start-up scan: it briefly tunes to either side to measure the noise floor, so that it can detect a signal that fills the whole span.
  Follow Tags: take the centre frequency and the sample rate from rx_freq and rx_rate tags. Turn it off after a resampler or a frequency shift.
  Settling: seconds after a retune that are reported as unknown.
  Level Offset: the number of dB to add to dBFS to get dBm. With it, the messages have power_dbm. A single number applies only at the initial gain; a CSV file from `specsense calibrate` can cover several gains.
  Antenna Factor: in dB/m, as one number or a CSV file by frequency. With a level offset, it adds field_dbuv_m.

file_format: 1
