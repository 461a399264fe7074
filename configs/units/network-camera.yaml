# Any Linux machine that reads an IP camera, with the broker on the same machine.
id: room-102
source: rtsp://camera-102.school.example/stream1 # or /dev/video0 for a USB camera
room: ../rooms/measured-points.yaml
broker: {host: localhost}
