"""What a fetch that keeps only series stores, scaled to a country; and what its shares of a field lose.

The scenes are simulated, on a loopback server. Every band and date has noise of its own, so no mean repeats.
"""

import tempfile
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter

from benchmarks.fetch import CLOUD_SHARES, COARSENESS, YEAR
from grazing_core import detect, fetch
from grazing_core.detection.method import extent
from grazing_core.imagery.bands import OPTICAL, SPREAD
from grazing_core.imagery.ground import FEWEST_PIXELS
from grazing_core.imagery.weights import coverage_weights
from grazing_core.imagery.zonal import zonal_series
from grazing_core.project.series import load_series
from harness import builders, stac_items, stac_server
from harness.shared_data import DATA

# Ten fields to the square kilometre, as in the country that the figures are scaled to.
SCENE_PIXELS, FIELDS_A_SIDE, DATES = 1024, 32, 18
COUNTRY_FIELDS, COUNTRY_DATES = 500_000, 70
GRASSLAND = 3


def publish_scene(server: stac_server.StacServer, number: int, cloud_share: float) -> None:
    random = np.random.default_rng(number)
    scene, layers = builders.grid(SCENE_PIXELS, SCENE_PIXELS), {}
    for band in OPTICAL:
        own = scene.zoom_out(COARSENESS.get(band, 1))
        values = random.normal(4500 if band == "B08" else 1700, 150, own.shape).astype("uint16")
        layers[band] = stac_items.geotiff(values, own, block=512)
    sky = gaussian_filter(random.random((SCENE_PIXELS // 2,) * 2), 20)
    classes = np.where(sky < np.quantile(sky, cloud_share) + (cloud_share == 1), 9, 4).astype("uint8")
    layers["SCL"] = stac_items.geotiff(classes, scene.zoom_out(2), block=512)
    day = f"{pd.Timestamp(YEAR, 4, 5) + pd.Timedelta(days=10 * number):%Y-%m-%d}"
    stac_items.add_item(
        server, "sentinel-2-l2a", day, day, scene, layers, {"s2:processing_baseline": "05.00"}
    )


def parcels() -> gpd.GeoDataFrame:
    sides = np.random.default_rng(0).uniform(100, 290, (FIELDS_A_SIDE, FIELDS_A_SIDE, 2))
    plots = {
        f"SE{row:04d}-{column:04d}": builders.plot(130 + 312 * column, 130 + 312 * row, *sides[row, column])
        for row, column in np.ndindex(sides.shape[:2])
    }
    return builders.fields(plots)


def disk(folder: Path) -> int:
    """In whole blocks, as the disk fills."""
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))


def stored_sizes(folder: Path) -> None:
    rows, series = {}, {}
    for sky, shares, ways in (
        ("two thirds cloudy", CLOUD_SHARES, ("imagery", "series", "series, date by date")),
        ("no cloud", (0.0,), ("series",)),
    ):
        with stac_server.StacServer() as server:
            for number in range(DATES):
                publish_scene(server, number, shares[number % len(shares)])
            items = server.items
            for way in ways:
                project = builders.project_with(folder / f"{sky} {way}", parcels())
                before, start = disk(project.root), time.process_time()
                for count in range(1, DATES + 1) if way.endswith("date") else [DATES]:
                    server.items = items[:count]
                    fetch(project, YEAR, stac_url=server.url, keep=way.partition(",")[0])
                seconds = time.process_time() - start
                detect(project)
                series[sky, way], cells = load_series(project), FIELDS_A_SIDE**2 * DATES
                # Results that were replaced are cleared an hour later.
                replaced = sum(map(disk, project.runs.unlisted()))
                everything = (disk(project.root) - replaced - before) / cells
                rows[sky, way] = {
                    "CPU seconds to fetch": seconds,
                    "bytes fetched": disk(project.tiles_folder) / cells,
                    "with series and verdicts": everything,
                    "GB for the country": everything * COUNTRY_FIELDS * COUNTRY_DATES / 1e9,
                }
    print(f"{FIELDS_A_SIDE**2:,} fields, {DATES} dates, 12 bands. Bytes are for each field and date.")
    print(pd.DataFrame(rows).T.round(1).to_string())
    full, lean = (
        series["two thirds cloudy", way].set_index(["field_id", "date"]) for way in ("imagery", "series")
    )
    pd.testing.assert_frame_equal(full, lean, check_like=True, atol=1e-5)
    print(f"Largest difference between the two series: {(full.astype(float) - lean).abs().max().max():.1e}")


def shares_of_falls() -> None:
    """Real NDVI: every fall of over 0.1 within 30 days, from May to September, on Slovenian grassland."""
    ndvi = xr.open_dataset(DATA / "slovenia" / "ndvi.nc", decode_coords="all")["NDVI"]
    fields = gpd.read_file(DATA / "slovenia" / "land_use.gpkg").query(f"LULC_ID == {GRASSLAND}")
    weights = coverage_weights(fields.geometry, ndvi.odc.geobox)
    weights = weights[np.flatnonzero(weights.sum(axis=1) >= FEWEST_PIXELS)]
    before = zonal_series(ndvi.to_dataset(), weights, range(weights.shape[0])).query("clear")
    after = before.groupby("field_id").shift(-1)
    fall, wait = before["NDVI"] - after["NDVI"], (after["date"] - before["date"]).dt.days
    chosen = (fall > 0.1) & (wait <= 30) & before["date"].dt.month.between(5, 9)
    pixels = extent.sample_pixels(weights)[before["field_id"][chosen]]
    layers, days = ndvi.to_numpy().reshape(len(ndvi), -1), ndvi.indexes["time"]
    ends = (layers[days.get_indexer(rows["date"][chosen])[:, None], pixels] for rows in (before, after))
    error = extent.share_from_spread(fall[chosen], after[SPREAD][chosen]) - extent.touched_share(*ends)
    print(
        f"\nThe share from the spread, against that from pixels, on {len(error)} falls: "
        f"{np.abs(error).mean():.2f} apart on average, {np.abs(error).max():.2f} at most, "
        f"{error.mean():+.2f} in the mean"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        stored_sizes(Path(folder))
    if (DATA / "slovenia").is_dir():
        shares_of_falls()


if __name__ == "__main__":
    main()
