"""Pasture types for every period."""
