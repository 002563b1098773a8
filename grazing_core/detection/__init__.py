"""Grazing detection: the CNN-LSTM ensemble, the season model, events and verdicts."""
