# What every unit gets, unless its row in rooms.csv says otherwise.
broker:
  host: mqtt.school.example
  # ca_file: school-ca.pem # put the file in this folder
privacy:
  schedule: {time_zone: Europe/London, hours: {mon-fri: ["08:30-15:30"]}}
