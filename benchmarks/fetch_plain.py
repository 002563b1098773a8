"""What an analyst would write with pystac-client and odc-stac to get the same imagery onto the disk."""

from pathlib import Path

import geopandas as gpd
import odc.stac
import pystac_client

from grazing_core.imagery.bands import OPTICAL

CHUNK_PIXELS = 1024


def plain_fetch(url: str, shapes: gpd.GeoDataFrame, year: int, folder: Path, *, by_parcel: bool) -> None:
    """One cube over all the shapes, or one for each."""
    odc.stac.configure_rio(cloud_defaults=True)
    search = pystac_client.Client.open(url).search(
        collections=["sentinel-2-l2a"], bbox=tuple(shapes.total_bounds), datetime=str(year), limit=100
    )
    items = search.item_collection()
    for number, box in enumerate(shapes.bounds.to_numpy() if by_parcel else [shapes.total_bounds]):
        stored = odc.stac.load(
            items,
            bands=[*OPTICAL, "SCL"],
            bbox=tuple(box),
            resolution=10,
            groupby="solar_day",
            dtype="uint16",
            nodata=0,
            chunks={"x": CHUNK_PIXELS, "y": CHUNK_PIXELS},
        )
        bands = stored[list(OPTICAL)]
        cube = (bands.astype("int16") - 1000).where(bands > 0, -32768)
        cube["clear"] = stored["SCL"].isin([4, 5, 6])
        cube.to_zarr(folder / f"{number}.zarr", consolidated=False)
