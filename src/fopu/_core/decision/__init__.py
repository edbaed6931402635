"""What follows from the window: calibration, thresholds, offsets and ranges."""
