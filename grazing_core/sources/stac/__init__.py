"""Public STAC catalogues, turned into cubes."""
