id: specsense_mqtt_sink
label: Occupancy MQTT Sink
category: '[Spectrum Sensing]'
flags: [python]

parameters:
  - id: url
    label: Broker URL
    dtype: string
    default: mqtt://localhost
  - id: sensor_name
    label: Sensor Name
    dtype: string
    default: ''
  - id: period
    label: Summary Period (s)
    dtype: real
    default: '10'
  - id: backlog
    label: Backlog (messages)
    dtype: int
    default: '10000'
    hide: part

inputs:
  - id: in
    domain: message

asserts:
  - ${ len(url) > 0 and '@' not in url }
  - ${ not set(sensor_name) & set('/+#') }
  - ${ period > 0 }
  - ${ 1 <= backlog <= 60000 }

templates:
  imports: from gnuradio import specsense
  make: |-
    specsense.mqtt_sink(
        url=${url},
        sensor_name=${sensor_name},
        period=${period},
        backlog=${backlog},
    )

documentation: |-
  Publishes JSON to PREFIX/NAME/changes, PREFIX/NAME/summary and PREFIX/NAME/status, and reconnects by itself.

  Broker URL: mqtt://HOST[:PORT][/PREFIX], or mqtts:// for TLS. The default prefix is specsense.
  Sensor Name: NAME in the topics. If it is empty, the host name is used.
  Backlog: how many messages to keep while the broker cannot be reached.
  Credentials come from the environment: SPECSENSE_MQTT_USERNAME and SPECSENSE_MQTT_PASSWORD, and for TLS SPECSENSE_MQTT_CA_FILE, SPECSENSE_MQTT_CERT_FILE and SPECSENSE_MQTT_KEY_FILE.

file_format: 1
