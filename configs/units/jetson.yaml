# A Jetson with a CSI camera, in a school whose broker is a cluster. It publishes totals only.
id: hall
source: jetson
broker:
  host: [mqtt-1.school.example, mqtt-2.school.example, mqtt-3.school.example]
privacy: {level: room, smiles: false}
