"""The names of what is measured."""

OPTICAL = ("B01", "B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B09", "B11", "B12")
RADAR = ("VV", "VH")
# From series tables only. The numbered ones are for sources that do not name the polarisation.
COHERENCE = ("coherence_VV", "coherence_VH", "coherence_1", "coherence_2")
MEASURES = (*OPTICAL, "NDVI", *RADAR, *COHERENCE)
# Sentinel-1's relative orbit, which a series has only where a table gave it.
ORBIT = "orbit"
# The standard deviation of NDVI over a field's clear pixels, which a series has only where pixels gave it.
SPREAD = "NDVI_spread"
TRUE_COLOUR = ("B04", "B03", "B02")

SENSOR_BANDS = {"optical": (*OPTICAL, "NDVI"), "radar": RADAR, "elevation": ("elevation",)}

DESCRIPTIONS = {
    "B01": "coastal blue",
    "B02": "blue",
    "B03": "green",
    "B04": "red",
    "B05": "red edge 1",
    "B06": "red edge 2",
    "B07": "red edge 3",
    "B08": "near infrared",
    "B8A": "narrow near infrared",
    "B09": "water vapour",
    "B11": "short-wave infrared 1",
    "B12": "short-wave infrared 2",
    "VV": "radar, co-polarised",
    "VH": "radar, cross-polarised",
    "coherence_VV": "likeness of two radar passes, co-polarised",
    "coherence_VH": "likeness of two radar passes, cross-polarised",
    "coherence_1": "likeness of two radar passes",
    "coherence_2": "likeness of two radar passes, second band",
}
