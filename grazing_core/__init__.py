"""Grazing Monitor."""
