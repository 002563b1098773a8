"""The simulated project."""
