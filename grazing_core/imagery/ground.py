"""Measures of the ground that every feature shares."""

DEGREES = "EPSG:4326"
SIDES = ["west", "south", "east", "north"]
# EASE-Grid 2.0, in which an area is the same as on the ellipsoid.
EQUAL_AREA = "EPSG:6933"
# Along a meridian, on a sphere of the Earth's mean radius.
METRES_PER_DEGREE = 111_200
KM_PER_DEGREE = METRES_PER_DEGREE / 1000
SQUARE_METRES_PER_HECTARE = 10_000

# Sentinel-2's finest bands.
PIXEL_METRES = 10
# A field of under 3 x 3 such pixels is all edge.
SMALLEST_SIDE = 3
FEWEST_PIXELS = SMALLEST_SIDE**2
