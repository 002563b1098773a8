"""A simulated landscape."""
