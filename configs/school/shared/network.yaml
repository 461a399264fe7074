# Leave out `wifi` for units on a cable.
wifi:
  - {ssid: School Devices, password: "put the real one here"}
country: GB
ntp: [ntp.school.example]
