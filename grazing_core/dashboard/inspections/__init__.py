"""The tabs of the Inspections page."""
