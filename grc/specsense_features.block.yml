id: specsense_features
label: Sensing Features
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
  - id: fixed_gain
    label: Fixed Gain
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
  - id: baseline
    label: Baseline File
    dtype: file_open
    default: ''
    hide: part

inputs:
  - label: psd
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
  - label: planes
    domain: stream
    dtype: float
    vlen: ${ fft_size }
  - label: context
    domain: stream
    dtype: float
    vlen: 3
  - label: floor
    domain: stream
    dtype: float
    vlen: ${ fft_size }
  - label: header
    domain: stream
    dtype: byte
    vlen: 128

asserts:
  - ${ 64 <= fft_size <= 262144 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.features(
        fft_size=${fft_size},
        model=${model},
        fixed_gain=${fixed_gain},
        baseline=${baseline} or None,
    )

documentation: |-
  Turns spectra from Welch PSD into a model's inputs, and tracks the noise floor for each tuning. It is the Sensor's second stage.

  Connect planes and context to a Detector with the same model. Each item on the planes port has FFT Size values for each of the model's feature planes. GRC does not know how many planes a model has, so it cannot check this size.
  Connect slices from Welch PSD too, or more short packets will be missed.
  Fixed Gain: choose Yes if the receiver's gain never changes (AGC is off). A rise in power across the whole span is then treated as a signal.
  Baseline File: the receiver's noise floor and spurs, as measured by `specsense baseline`.

file_format: 1
