import numpy as np
import pytest
import rasterio
from scipy.ndimage import gaussian_filter

from grazing_core.errors import InputError
from grazing_core.sources.vectors.samples import label_choices, read_samples
from harness import builders

RNG = np.random.default_rng(0)
HILLS = gaussian_filter(RNG.normal(size=(60, 60)), 4)
HILLS = (HILLS - HILLS.min()) / np.ptp(HILLS)


def geotiff(folder, cells):
    layout = {"width": 60, "height": 60, "crs": builders.CRS, "transform": builders.grid(60, 60).transform}
    with rasterio.open(folder / "a.tif", "w", count=1, dtype=cells.dtype, **layout) as raster:
        raster.write(cells, 1)
    return folder / "a.tif"


@pytest.mark.parametrize(
    "cells",
    [(35 + 12 * HILLS).astype("i2"), HILLS.astype("f4"), RNG.integers(0, 10_000, (60, 60), "i2")],
    ids=["a plain in whole metres", "NDVI", "reflectance"],
)
def test_measurements_are_refused_as_samples_with_the_cause_and_the_fix(tmp_path, cells):
    path = geotiff(tmp_path, cells)
    for read in (label_choices, lambda path: read_samples(path, [40])):
        with pytest.raises(InputError, match=r"a\.tif: It holds measurements.*Give a land-cover map"):
            read(path)


def test_many_classes_with_consecutive_codes_are_taken(tmp_path):
    parcels = RNG.integers(1, 21, (12, 12)).repeat(5, 0).repeat(5, 1).astype("f4")
    assert len(label_choices(geotiff(tmp_path, parcels))["label"]) == 20


def test_classes_that_lie_in_belts_are_taken(tmp_path):
    belts = 10 * (1 + 8.99 * HILLS).astype("u1")
    assert len(label_choices(geotiff(tmp_path, belts))["label"]) == 9
