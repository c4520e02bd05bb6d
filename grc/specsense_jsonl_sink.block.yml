id: specsense_jsonl_sink
label: Occupancy Log
category: '[Spectrum Sensing]'
flags: [python]

parameters:
  - id: path
    label: File
    dtype: file_save
    default: '-'
  - id: append
    label: Append
    dtype: enum
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
  - id: period
    label: Summary Period (s)
    dtype: real
    default: '0'
    hide: ${ 'none' if period else 'part' }
  - id: rotate
    label: New File Every (s)
    dtype: real
    default: '0'
    hide: ${ 'none' if rotate else 'part' }
  - id: sensor_name
    label: Sensor Name
    dtype: string
    default: ''
    hide: part

inputs:
  - id: in
    domain: message

asserts:
  - ${ len(path) > 0 }
  - ${ period >= 0 and rotate >= 0 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.jsonl_sink(
        path=${path},
        append=${append},
        period=${period},
        rotate=${rotate},
        sensor_name=${sensor_name},
    )

documentation: |-
  Writes each occupancy message as a line of JSON, which `specsense report` reads.

  File: - is standard output. A name that ends in .gz is compressed.
  Append: No replaces the file at each run.
  Summary Period: if not 0, the log has one summary per period instead of one record per frame.
  New File Every: if not 0, the log is written in parts of that length.

file_format: 1
