"""The parts of the Grassland map page."""
