"""Verdicts for every field and season."""
