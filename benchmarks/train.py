"""`grazing train` with its defaults, on 5,000 labelled seasons of series. For timing only.

The first project is simulated, with one season for each field. The second, where GRAZING_DATA is set, repeats
the real managed-grassland set at other places, with its several seasons a field and its dated events.
"""

import argparse
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from benchmarks.measuring import command
from harness.country import YEAR, parcels, season_of_series
from harness.shared_data import DATA

SOURCE = DATA / "managed-grassland"
WRONG_LABELS = 0.15
DEGREES_BETWEEN_COPIES = 0.37
BAND_NOISE = 0.02

# Fields, series, labels and dated events.
Inputs = tuple[gpd.GeoDataFrame, pd.DataFrame, pd.DataFrame, pd.DataFrame | None]


def simulated(count: int) -> Inputs:
    """The fields that stand tallest have no activity, and the shortest are mown."""
    # With the seed of the series, the wrong labels would fall on just the fields with no activity.
    random, fields = np.random.default_rng(1), parcels(count, spacing=1500)
    series = season_of_series(fields["field_id"])
    height = series.groupby("field_id")["B08"].mean().rank(pct=True)
    height = height.mask(random.random(count) < WRONG_LABELS, random.random(count))
    label = pd.cut(height, [0, 0.5, 0.9, 1], labels=["mown", "grazed", "no activity"])
    return fields, series, label.reset_index(name="label").assign(year=YEAR), None


def repeated(count: int) -> Inputs:
    fields = gpd.read_file(SOURCE / "fields.gpkg").to_crs(4326)
    series, labels = pd.read_parquet(SOURCE / "series.parquet"), pd.read_csv(SOURCE / "labels.csv")
    copies = range(-(-count // len(labels)))

    def copied(table: pd.DataFrame) -> pd.DataFrame:
        parts = (table.assign(field_id=f"{copy}-" + table["field_id"].astype(str)) for copy in copies)
        return pd.concat(parts, ignore_index=True)

    places = pd.concat(fields.translate(DEGREES_BETWEEN_COPIES * (copy + 1)) for copy in copies)
    series, bands = copied(series), series.filter(regex=r"^B\d").columns
    series[bands] *= np.random.default_rng(0).normal(1, BAND_NOISE, (len(series), len(bands)))
    fields = copied(fields.drop(columns="site")).set_geometry(places.array)
    labels = copied(labels).sample(count, random_state=0)
    return fields, series, labels, copied(pd.read_csv(SOURCE / "events.csv"))


def write_project(folder: Path, inputs: Inputs) -> Path:
    fields, series, labels, events = inputs
    project = folder / "project"
    fields.to_file(folder / "fields.gpkg")
    series.to_parquet(folder / "series.parquet")
    command("init", project, "--fields", folder / "fields.gpkg")
    command("import", project, folder / "series.parquet")
    for name, table in {"labels": labels, "events": events}.items():
        if table is not None:
            table.to_csv(folder / f"{name}.csv", index=False)
            command("label", project, folder / f"{name}.csv")
    return project


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=5000)
    count = parser.parse_args().labels
    for make in (simulated, repeated) if SOURCE.exists() else (simulated,):
        with tempfile.TemporaryDirectory() as folder:
            cost = command("train", write_project(Path(folder), make(count)))
        print(f"{make.__name__:<10}{count:>7,} labels{cost.seconds:>7.1f} s{cost.gigabytes:>6.2f} GB")


if __name__ == "__main__":
    main()
