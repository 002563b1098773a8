"""The parts of the Pasture types page."""
