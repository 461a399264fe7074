"""unit.yaml and room.yaml: reading, validation and schemas."""
