"""The appliance: its main loop, clock, calibration, pace and health."""
