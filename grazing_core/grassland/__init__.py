"""Grassland mapping: features, classifiers, maps and area estimates."""
