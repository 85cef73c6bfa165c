"""Curves, calibration, folds and correlation with gaps."""
