"""The grassland map and its area estimate."""
