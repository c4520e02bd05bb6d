id: specsense_detector
label: Detector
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
  - id: provider
    label: ONNX Runtime Provider
    dtype: string
    default: CPUExecutionProvider
    hide: part
  - id: live_frame_time
    label: Live Frame Length (s)
    dtype: real
    default: '0'
    hide: part

inputs:
  - label: planes
    domain: stream
    dtype: float
    vlen: ${ fft_size }
  - label: context
    domain: stream
    dtype: float
    vlen: 3

outputs:
  - label: score
    domain: stream
    dtype: float
    vlen: ${ fft_size }

asserts:
  - ${ 64 <= fft_size <= 262144 }
  - ${ live_frame_time >= 0 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.detector(
        fft_size=${fft_size},
        model=${model},
        provider=${provider},
        live_frame_time=${live_frame_time},
    )

documentation: |-
  Runs an ONNX model on the output of Sensing Features, and scores every bin. It is the Sensor's third stage.

  Model: field, energy, paper or an .onnx file.
  Live Frame Length: if the source is a radio, give the length of a frame in seconds. The block then skips frames when it cannot keep up. With 0, it never skips.

file_format: 1
