id: specsense_psd
label: Welch PSD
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
  - id: fft_size
    label: FFT Size
    dtype: int
    default: '1024'
  - id: integration
    label: Frame Length (s)
    dtype: real
    default: '0.01'
  - id: averages
    label: FFTs per Frame
    dtype: int
    default: '0'
    hide: part
  - id: window
    label: Window
    dtype: enum
    default: hann
    options: [hann, hamming, blackman, blackmanharris, boxcar]
    option_labels: [Hann, Hamming, Blackman, Blackman-Harris, Rectangular]
    hide: part
  - id: overlap
    label: Overlap
    dtype: real
    default: '0.5'
    hide: part
  - id: live
    label: Live
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'none' if live == 'True' else 'part' }
  - id: gain
    label: Radio Gain (dB)
    category: Radio
    dtype: real
    default: '0'
    hide: part
  - id: correct
    label: Correct Faults
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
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

inputs:
  - label: in
    domain: stream
    dtype: ${ format.dtype }
  - id: command
    domain: message
    optional: true

outputs:
  - label: psd
    domain: stream
    dtype: float
    vlen: ${ fft_size }
  - label: header
    domain: stream
    dtype: byte
    vlen: 128
    optional: true
  - label: slices
    domain: stream
    dtype: float
    vlen: ${ 4 * fft_size }
    optional: true

asserts:
  - ${ samp_rate > 0 }
  - ${ 16 <= fft_size <= 262144 }
  - ${ integration > 0 }
  - ${ averages >= 0 }
  - ${ 0 <= overlap < 1 }
  - ${ 0 <= settling <= 60 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.psd(
        samp_rate=${samp_rate},
        center_freq=${center_freq},
        fft_size=${fft_size},
        integration=${integration},
        averages=${averages},
        window='${window}',
        format='${format}',
        overlap=${overlap},
        settling=${settling},
        follow_tags=${follow_tags},
        live=${live},
        correct=${correct},
    )
    if ${gain}:
        self.${id}.set_gain(${gain})
  callbacks:
    - set_samp_rate(${samp_rate})
    - set_center_freq(${center_freq})
    - set_gain(${gain})

documentation: |-
  Power per Hz, averaged over each frame, with DC in the middle. It is the Sensor's first stage. A frame that was not observed is all zeros, and its header says why.

  FFTs per Frame: if not 0, it replaces Frame Length.
  Correct Faults: removes the DC offset, the IQ image and clicks (impulse noise). Choose Yes for sensing, and connect slices to Sensing Features and to Band Decisions.
  Window, Overlap: the shipped models need Hann and 0.5.
  Live: takes timestamps from the host's clock if the radio gives none.
  Centre Frequency, Sample Rate and Radio Gain: use the same variables as the source, so that a slider retunes both. The command port takes freq, rate and gain in a dict or a pair.
  Follow Tags: take the centre frequency and the sample rate from rx_freq and rx_rate tags. Turn it off after a resampler or a frequency shift.
  Settling: seconds after a retune that are reported as unknown.

file_format: 1
