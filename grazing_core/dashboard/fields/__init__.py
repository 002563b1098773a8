"""The parts of the Fields page."""
