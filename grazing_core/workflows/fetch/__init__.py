"""Imagery from a catalogue into the project."""
