"""Pasture types: segments, time-series distances, clusters and change."""
