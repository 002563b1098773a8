"""Maps, figures, reports and exported files."""
