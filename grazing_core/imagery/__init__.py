"""Bands, masks, indices, stored tiles, zonal means and chips."""
