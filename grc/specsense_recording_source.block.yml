id: specsense_recording_source
label: Recording Source
category: '[Spectrum Sensing]'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_open
- id: repeat
  label: Repeat
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
- id: format
  label: Format
  dtype: string
  default: ''
  hide: ${ 'none' if format else 'part' }
- id: samp_rate
  label: Sample Rate (Hz)
  dtype: real
  default: '0'
  hide: ${ 'none' if samp_rate else 'part' }
- id: center_freq
  label: Centre Frequency (Hz)
  dtype: real
  default: '0'
  hide: ${ 'none' if center_freq else 'part' }
- id: channel
  label: Channel
  category: Advanced
  dtype: int
  default: '0'
  hide: part
- id: header_bytes
  label: Header (bytes)
  category: Advanced
  dtype: int
  default: '0'
  hide: part
- id: ppm
  label: Tuning Error (ppm)
  category: Advanced
  dtype: real
  default: '0'
  hide: part
- id: start_time
  label: Start Time (UTC)
  category: Advanced
  dtype: string
  default: ''
  hide: part
- id: swap_iq
  label: Swap I and Q
  category: Advanced
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: ${ 'none' if swap_iq else 'part' }

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ samp_rate >= 0 }
- ${ channel >= 0 }
- ${ header_bytes >= 0 }
- ${ abs(ppm) <= 1000 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.recording_source(
        ${path},
        format=${format},
        samp_rate=${samp_rate},
        center_freq=(${center_freq}) or None,
        repeat=${repeat},
        channel=${channel},
        header_bytes=${header_bytes},
        ppm=${ppm},
        start_time=${start_time},
        swap_iq=${swap_iq})

documentation: |-
  Plays a recording as complex samples with full scale at 1. It reads SigMF, two-channel WAV and RF64, the files of SDRangel, a PortaPack and the File Meta Sink, and raw IQ. Any of them may be compressed as .gz, .xz, .bz2 or .zst.

  The first sample of each capture has rx_rate, rx_freq and rx_time tags, as far as they are known, so a Sensor follows the recording's tuning and time. It plays as fast as it can: add a Throttle to watch it.

  Format, Sample Rate, Centre Frequency: leave these empty or 0 to take them from the file or its name. Formats are cu8, ci8, ci16, cf32 and every complex SigMF datatype.
  Channel: the channel to read from a multi-channel SigMF file, counted from 0.
  Header: bytes to skip at the start of a raw file.
  Tuning Error: positive if the receiver's oscillator runs fast.
  Start Time: the time of the first sample, such as 2025-03-01T14:30:00Z.
  Swap I and Q: mirrors the spectrum, for a file that has Q before I.

file_format: 1
