"""A simulated country of grassland parcels, as the files that an agency would bring. For timing only."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

YEAR = 2024
RULES = """
[[rule]]
name = "Late cut"
kind = "no mowing"
to = "06-14"
where = { use = ["meadow"] }

[[rule]]
name = "In use"
kind = "activity"

[[rule]]
name = "Permanent grass"
kind = "no ploughing"
"""
_FIELDS_AT_ONCE = 50_000
# Each band's reflectance over bare ground and over a closed sward.
_SPECTRA = {
    "B02": (0.07, 0.028),
    "B03": (0.10, 0.062),
    "B04": (0.12, 0.028),
    "B05": (0.16, 0.11),
    "B06": (0.20, 0.34),
    "B07": (0.22, 0.42),
    "B08": (0.24, 0.44),
    "B8A": (0.25, 0.45),
    "B11": (0.31, 0.19),
    "B12": (0.21, 0.085),
}


def field_ids(count: int) -> pd.Series:
    return pd.Series([f"P{number:07d}" for number in range(count)])


def parcels(count: int, spacing: float = 400, seed: int = 0) -> gpd.GeoDataFrame:
    """Irregular parcels of 20 corners and 0.5 to 5 hectares, on a loose grid."""
    random = np.random.default_rng(seed)
    side = int(np.ceil(np.sqrt(count)))
    centres = (
        np.column_stack(np.divmod(np.arange(count), side)) + random.uniform(0.4, 0.6, (count, 2))
    ) * spacing
    radii = np.sqrt(random.uniform(0.5, 5, (count, 1)) * 1e4 / np.pi) * random.uniform(
        0.85, 1.15, (count, 20)
    )
    angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    corners = centres[:, None] + radii[..., None] * np.column_stack([np.cos(angles), np.sin(angles)])
    columns = {
        "field_id": field_ids(count),
        "holding": [f"H{number // 12:06d}" for number in range(count)],
        "use": random.choice(["pasture", "meadow", "fallow"], count, p=[0.6, 0.35, 0.05]),
    }
    return gpd.GeoDataFrame(
        columns, geometry=shapely.polygons(corners + np.array([400_000, 5_300_000])), crs=32632
    )


def season_of_series(ids: pd.Series, seed: int = 0, dates: pd.DatetimeIndex | None = None) -> pd.DataFrame:
    """Ten bands, by default every five days from April to October. Nine fields in ten are cut or grazed."""
    random = np.random.default_rng(seed)
    if dates is None:
        dates = pd.date_range(f"{YEAR}-04-02", f"{YEAR}-10-31", freq="5D")
    day = dates.day_of_year.to_numpy(np.float32)
    cover = np.tile(0.95 / (1 + np.exp((100 - day) / 15)) - np.maximum(day - 220, 0) / 600, (len(ids), 1))
    depth = random.choice([0, 0.2, 0.45], (len(ids), 1), p=[0.1, 0.4, 0.5])
    for usual_day in (150, 205, 255):
        since = day - random.normal(usual_day, 12, (len(ids), 1))
        cover -= depth * np.exp(-np.abs(since) / 12) * (since >= 0)
    rows = {"field_id": ids.repeat(len(dates)).array, "date": np.tile(dates, len(ids))}
    for band, (bare, closed) in _SPECTRA.items():
        noise = 1 + 0.03 * random.standard_normal(cover.size, np.float32)
        rows[band] = ((bare + (closed - bare) * cover.ravel()) * noise).astype(np.float32)
    return pd.DataFrame({**rows, "clear": random.random(cover.size) < 0.6})


def twenty_dates(year: int) -> pd.DatetimeIndex:
    """Every ten days, from April to the start of October."""
    return pd.date_range(f"{year}-04-04", periods=20, freq="10D")


def write_series(path: Path, ids: pd.Series, seasons: Sequence[pd.DatetimeIndex], seed: int = 0) -> Path:
    """One table with these dates for every field, a season after another."""
    batches = (
        pa.Table.from_pandas(
            season_of_series(ids[first : first + _FIELDS_AT_ONCE], seed + first + year, dates)
        )
        for year, dates in enumerate(seasons)
        for first in range(0, len(ids), _FIELDS_AT_ONCE)
    )
    opening = next(batches)
    with pq.ParquetWriter(path, opening.schema) as writer:
        for batch in chain([opening], batches):
            writer.write_table(batch)
    return path


def write_years(path: Path, count: int, years: int, seed: int = 0) -> None:
    """The series of `write_country`'s fields, for this many years up to its own."""
    write_series(path, field_ids(count), [twenty_dates(YEAR - back) for back in reversed(range(years))], seed)


def write_country(folder: Path, count: int, seed: int = 0) -> None:
    """parcels.gpkg, rules.toml, series.parquet with twenty dates, and week.parquet with one more."""
    folder.mkdir(parents=True, exist_ok=True)
    fields, dates = parcels(count, seed=seed), twenty_dates(YEAR)
    fields.to_file(folder / "parcels.gpkg")
    (folder / "rules.toml").write_text(RULES, encoding="utf-8")
    write_series(folder / "series.parquet", fields["field_id"], [dates], seed)
    write_series(folder / "week.parquet", fields["field_id"], [dates[-1:] + pd.Timedelta(days=7)], seed)
