"""Fetching beside a plain pystac-client and odc-stac script, from simulated scenes on a loopback server.

Each run is a process of its own. The times say nothing about a live catalogue's speed.
"""

import multiprocessing
import resource
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
from rasterio.errors import NotGeoreferencedWarning
from scipy.ndimage import gaussian_filter

from benchmarks.fetch_plain import plain_fetch
from grazing_core import fetch
from grazing_core.imagery.bands import OPTICAL
from harness import builders, stac_items, stac_server

YEAR = 2023
DATES = 6
SCENE_PIXELS = 2048
LATENCY_SECONDS = 0.02
# How many times coarser than 10 m each file is.
COARSENESS = {"B01": 6, "B09": 6, **dict.fromkeys(("B05", "B06", "B07", "B8A", "B11", "B12", "SCL"), 2)}
CLOUD_SHARES = (0.0, 0.5, 1.0)


def publish_scenes(server: Any) -> None:
    """Twelve noisy bands. A third of the days are clear, a third half cloudy and a third overcast."""
    random = np.random.default_rng(0)
    scene = builders.grid(SCENE_PIXELS, SCENE_PIXELS)
    sky = gaussian_filter(random.random((SCENE_PIXELS // 2,) * 2), 40)
    masks = [
        stac_items.geotiff(
            np.where(sky <= np.quantile(sky, share), 9, 4).astype("uint8"), scene.zoom_out(2), block=512
        )
        for share in CLOUD_SHARES
    ]
    for number, day in enumerate(pd.date_range(f"{YEAR}-05-01", periods=DATES, freq="5D").astype(str)):
        # Values that repeated from date to date would compress far better than real ones.
        files = {}
        for factor in (1, 2, 6):
            geobox = scene.zoom_out(factor)
            values = random.normal(2500, 150, geobox.shape).astype("uint16")
            files[factor] = stac_items.geotiff(values, geobox, block=512, overviews=True)
        layers = {band: files[COARSENESS.get(band, 1)] for band in OPTICAL} | {"SCL": masks[number % 3]}
        properties = {"s2:processing_baseline": "05.00"}
        item = stac_items.add_item(server, "sentinel-2-l2a", day, day, scene, layers, properties)
        for name, asset in item["assets"].items():
            own = scene.zoom_out(COARSENESS.get(name, 1))
            asset |= {"proj:shape": list(own.shape), "proj:transform": list(own.transform)[:6]}


def places() -> dict[str, gpd.GeoDataFrame]:
    spots = np.random.default_rng(1).uniform(300, 10 * SCENE_PIXELS - 600, (12, 2))
    shapes = {
        "farm of 900 ha": [builders.plot(3500, 3500, 3000, 3000)],
        "12 parcels over 400 km²": [builders.plot(east, south, 250, 200) for east, south in spots],
        "area of 400 km²": [builders.plot(240, 240, 20_000, 20_000)],
    }
    return {
        name: builders.fields(dict(enumerate(plots))).astype({"field_id": str})
        for name, plots in shapes.items()
    }


def timed_run(contender: str, url: str, shapes: gpd.GeoDataFrame) -> dict[str, float]:
    warnings.simplefilter("ignore", NotGeoreferencedWarning)  # From odc-stac's own resampling.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        project = builders.project_with(folder, shapes)
        wall, processor = time.perf_counter(), time.process_time()
        if contender == "grazing fetch":
            fetch(project, [YEAR], stac_url=url)
        else:
            plain_fetch(url, shapes, YEAR, folder, by_parcel=contender == "plain, by parcel")
        return {
            "seconds": time.perf_counter() - wall,
            "CPU seconds": time.process_time() - processor,
            "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
            "MB on disk": sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6,
        }


def main() -> None:
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(
        ["benchmarks.fetch_plain", "grazing_core.intake.workflow.fetch.download", "zarr", "dask.array"]
    )
    rows = {}
    with stac_server.StacServer() as server:
        publish_scenes(server)
        server.delay, server.page_size = LATENCY_SECONDS, 100
        for place, shapes in places().items():
            for contender in ["grazing fetch", "plain", *["plain, by parcel"] * (len(shapes) > 1)]:
                server.reads, server.requests = [], []
                with ProcessPoolExecutor(1, processes) as pool:
                    row = pool.submit(timed_run, contender, server.url, shapes).result()
                traffic = {"MB downloaded": server.bytes_served / 1e6, "requests": len(server.requests)}
                rows[place, contender] = row | traffic
    print(f"{DATES} dates, 12 bands, {LATENCY_SECONDS * 1000:.0f} ms added to each request")
    print(pd.DataFrame(rows).T.round(1).to_string())
    area = rows["area of 400 km²", "grazing fetch"]
    rates = ", ".join(
        f"{area[name] * 1000 / (400 * DATES):.1f} {name}"
        for name in ("CPU seconds", "MB downloaded", "MB on disk")
    )
    print(f"\nFor each 1,000 km² and date: {rates}")


if __name__ == "__main__":
    main()
