"""The calibration page, and seats proposed from where heads have been."""
