id: specsense_statistics
label: Occupancy Statistics
category: '[Spectrum Sensing]'
flags: [python]

parameters:
- id: period
  label: Period (s)
  dtype: real
  default: '60'
- id: path
  label: CSV File
  dtype: file_save
  default: ''
  hide: ${ 'none' if path else 'part' }
- id: overwrite
  label: Overwrite
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: ${ 'part' if path else 'all' }

inputs:
- id: in
  domain: message

outputs:
- id: statistics
  domain: message
  optional: true

asserts:
- ${ period >= 0.001 }

templates:
  imports: from gnuradio import specsense
  make: specsense.statistics(period=${period}, path=${path}, overwrite=${overwrite})

documentation: |-
  Summarises a Sensor's occupancy messages. After each period it sends a PDU with each channel's duty cycle over the time observed, their mean, on and off durations, the time watched and the frame's length. The PDU's vector is the duty cycles.

  Period: measured in the stream's time. Periods are aligned to UTC if the stream has timestamps.
  CSV File: if given, every period and the totals, with each channel's busy hour, are written there when the flowgraph stops.
  Overwrite: replace that file if it exists.

file_format: 1
