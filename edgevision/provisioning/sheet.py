"""The columns of rooms.csv."""

from edgevision.config.spreadsheet import Spreadsheet

# Where each column goes in unit.yaml.
COLUMNS = {
    "id": ("id",),
    "broker": ("broker", "host"),
    "source": ("source",),
    "rotation": ("capture", "rotation"),
    "fps": ("capture", "fps"),
    "room_file": ("room",),
    "level": ("privacy", "level"),
    "smiles": ("privacy", "smiles"),
    "keep_days": ("privacy", "keep_days"),
    "time_zone": ("privacy", "schedule", "time_zone"),
    "hours": ("privacy", "schedule", "hours"),
}
OTHER_NAMES = {"unit": "id", "unit_id": "id", "timezone": "time_zone", "privacy": "level"}
REMARKS = ("name", "note", "notes", "comment", "comments", "remark", "remarks")
MAX_ROOMS = 2000

read_sheet = Spreadsheet("room", MAX_ROOMS, COLUMNS, ("id",), OTHER_NAMES, REMARKS).read
