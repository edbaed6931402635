"""What follows from the window: calibration, thresholds, offsets, ranges and notices."""
