"""Outside files and catalogues, turned into fields, cubes and series."""
