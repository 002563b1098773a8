"""The CNN-LSTM ensemble of the grazing-detection paper, with all members computed in one pass."""
