# A Pi with a camera module, mounted upside down.
id: room-101
source: picamera
capture: {rotation: 180}
broker:
  host: mqtt.school.example
  # ca_file: school-ca.pem
  # username: room-101
  # password_file: broker-password
privacy:
  masks: [[0.0, 0.6, 0.15, 0.4]] # the window to the corridor
  schedule: {time_zone: Europe/London, hours: {mon-fri: ["08:30-15:30"]}}
