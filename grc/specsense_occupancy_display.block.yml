id: specsense_occupancy_display
label: QT GUI Occupancy Display
category: '[Spectrum Sensing]'
flags: [python]

parameters:
  - id: title
    label: Title
    dtype: string
    default: ''
    hide: ${ 'none' if title else 'part' }
  - id: history
    label: Waterfall Length (s)
    dtype: real
    default: '10'
  - id: duty_window
    label: Duty Window (s)
    dtype: real
    default: '30'
  - id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
  - id: in
    domain: message

asserts:
  - ${ history > 0 }
  - ${ duty_window > 0 }

templates:
  imports: from gnuradio import specsense
  make: |-
    <% win = 'self.%s.widget' % id %>\
    specsense.occupancy_display(${title}, ${history}, ${duty_window})
    ${ gui_hint() % win }

documentation: |-
  Shows the spectrum with its peak hold, a waterfall and each band's duty cycle. Each signal has a green box.
  Busy bands are orange, and unknown ones grey. Point at a plot to read a value, and double-click to clear the peak hold.

  Set the Sensor's Spectrum Bins to 512. At 0, each band's power is drawn in place of the spectrum.
  Duty Window: the time constant of the moving average that gives the duty cycle.

file_format: 1
