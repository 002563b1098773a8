"""Spatial folds, metrics and calibration, for every analysis."""
