"""Simulated scenes, as cloud-optimised GeoTIFFs and items laid out like the real catalogues'."""

from functools import lru_cache

import numpy as np
import rasterio
import shapely
from odc.geo.geom import Geometry

from harness.builders import grid

SCENE = grid(120, 120, left=499_980, top=5_600_020)
TWENTY_METRES = {"B05", "B06", "B07", "B8A", "B11", "B12", "SCL", "scl", "swir16", "oa_fmask", "nbart_swir_2"}


def geotiff(values, geobox, nodata=None, block=256, overviews=False):
    values = np.asarray(values)
    profile = {"driver": "COG", "blocksize": block, "compress": "deflate", "level": 1, "count": 1}
    profile |= {"overviews": "AUTO" if overviews else "NONE", "overview_resampling": "average"}
    grid_profile = {"crs": str(geobox.crs), "transform": geobox.transform, "nodata": nodata}
    with rasterio.MemoryFile() as memory:
        with memory.open(
            width=geobox.width, height=geobox.height, dtype=values.dtype, **profile, **grid_profile
        ) as file:
            file.write(values, 1)
        return memory.read()


@lru_cache(maxsize=32)
def _recent_geotiff(pixels, dtype, geobox, **tiff):
    """Most scenes are alike, and GDAL is slow to write this format."""
    return geotiff(np.frombuffer(pixels, dtype).reshape(geobox.shape), geobox, **tiff)


def add_item(
    server, collection, name, moment, geobox, layers, properties=(), asset=(), footprint=None, **tiff
):
    """`layers` maps asset keys to a file's bytes, or to (values, dtype) that broadcast to `geobox`."""
    assets = {}
    for key, layer in layers.items():
        own = geobox.zoom_out(2) if key in TWENTY_METRES else geobox
        if not isinstance(layer, bytes):
            values = np.broadcast_to(layer[0], geobox.shape).astype(layer[1])
            pixels = (values[::2, ::2] if key in TWENTY_METRES else values).tobytes()
            layer = _recent_geotiff(pixels, layer[1], own, **tiff)
        path = f"/files/{collection}/{name}/{key}.tif"
        server.files[path] = layer
        assets[key] = {
            "href": server.url + path,
            "type": "image/tiff; application=geotiff; profile=cloud-optimized",
            "roles": ["data"],
            "proj:shape": list(own.shape),
            "proj:transform": list(own.transform)[:6],
            **dict(asset),
        }
    outline = Geometry(footprint or geobox.extent.geom, geobox.crs).to_crs(4326).geom
    item = {
        "type": "Feature",
        "stac_version": "1.0.0",
        "stac_extensions": ["https://stac-extensions.github.io/projection/v1.1.0/schema.json"],
        "id": name,
        "collection": collection,
        "bbox": list(outline.bounds),
        "geometry": shapely.geometry.mapping(outline),
        "properties": {
            "datetime": moment if "T" in moment else f"{moment}T10:30:00Z",
            "proj:epsg": geobox.crs.epsg,
            **dict(properties),
        },
        "links": [{"rel": "self", "href": f"{server.url}/collections/{collection}/items/{name}"}],
        "assets": assets,
    }
    server.items.append(item)
    return item


def planetary(
    server, day, red=1500, nir=5000, scl=4, baseline="05.00", geobox=SCENE, name=None, more=(), **options
):
    """Planetary Computer: bands under their numbers, with no scale, offset or no-data value declared."""
    layers = {"B04": (red, "uint16"), "B08": (nir, "uint16"), "SCL": (scl, "uint8"), **dict(more)}
    properties = {"s2:processing_baseline": baseline, **options.pop("properties", {})}
    return add_item(server, "sentinel-2-l2a", name or f"S2_{day}", day, geobox, layers, properties, **options)


def earth_search(
    server, day, red, nir, baseline="05.11", applied=None, scl=4, name=None, geobox=SCENE, **options
):
    """Earth Search: common names, and an offset declared for every new baseline, true or not."""
    layers = {"red": (red, "uint16"), "nir": (nir, "uint16"), "scl": (scl, "uint8")}
    properties = {"s2:processing_baseline": baseline}
    if applied is not None:
        properties["earthsearch:boa_offset_applied"] = applied
    band = {"nodata": 0, "scale": 0.0001, "offset": -0.1 if float(baseline) >= 4 else 0}
    collection = options.pop("collection", "sentinel-2-l2a")
    name = name or f"S2A_32UNA_{day}_0_L2A"
    return add_item(
        server,
        collection,
        name,
        day,
        geobox,
        layers,
        properties,
        {"raster:bands": [band]},
        nodata=0,
        **options,
    )


def radar(server, moment, vv, vh=0.01, orbit="descending", geobox=SCENE):
    layers = {"vv": (vv, "float32"), "vh": (vh, "float32")}
    properties = {"sat:orbit_state": orbit}
    name = f"S1A_{moment.replace(':', '')}_rtc"
    return add_item(server, "sentinel-1-rtc", name, moment, geobox, layers, properties, nodata=-32768)


def elevation(server, heights, geobox=SCENE, name="Copernicus_DSM"):
    return add_item(server, "cop-dem-glo-30", name, "2021-04-22", geobox, {"data": (heights, "float32")})


def grass_season(server, year, days=18):
    """Meadow that is cut twice in the scene's west, and left standing in its east. Cloud comes and goes."""
    west = np.arange(SCENE.width) < SCENE.width // 2
    for number, day in enumerate(np.linspace(95, 300, days).astype(int)):
        growth = 0.45 + 0.4 * np.sin(np.pi * (day - 70) / 270)
        cut = sum(0.4 * np.exp((when - day) / 14) for when in (150, 215) if day >= when)
        ndvi = growth - cut * west
        red = 1000 + 2100 * (1 - ndvi)
        scl = np.full(SCENE.shape, 4)
        scl[(120, 120, 60, 120, 0)[number % 5] :] = 9
        more = {"B02": (1350, "uint16"), "B03": (1650, "uint16")}
        date = str(np.datetime64(f"{year}-01-01") + day)
        planetary(server, date, red, 1000 + 2100 * (1 + ndvi), scl, more=more)
