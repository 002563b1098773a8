"""Real fields of known cover, and ploughings spliced into them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import xarray as xr

import grazing_core as grazing
from grazing_core.detection.method.cover import Evidence
from grazing_core.detection.method.observations import BANDS, clear_rows
from grazing_core.ids import KEY
from grazing_core.imagery import masks
from grazing_core.seasons import Season
from harness.shared_data import DATA

SEASON = Season()
GRASS, LEY, ARABLE, WOODY, OTHER = "grass", "temporary grass", "arable", "woody", "other"
FOLDS = 5


@dataclass(frozen=True)
class CoverSet:
    """`truth` has field_id, year, kind, block (which no fold divides) and geometry."""

    name: str
    series: pd.DataFrame
    truth: gpd.GeoDataFrame

    @cached_property
    def keys(self) -> pd.DataFrame:
        bounds = self.truth.geometry.bounds
        keys = self.truth[[*KEY, "kind", "block"]].assign(longitude=bounds["minx"], latitude=bounds["miny"])
        fold = pd.util.hash_array(keys["block"].to_numpy(object)) % FOLDS
        return pd.DataFrame(keys).assign(fold=fold).reset_index(drop=True)

    def evidence(self, season: Season = SEASON) -> Evidence:
        return Evidence.of(clear_rows(self.series), self.keys, season)

    def detected(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The truth with the product's own verdicts, and its events, from a new project."""
        with TemporaryDirectory() as name:
            project, fields, series = (Path(name) / part for part in ("p", "fields.gpkg", "series.parquet"))
            self.truth.drop_duplicates("field_id")[["field_id", "geometry"]].to_file(fields)
            self.series[self.series["field_id"].isin(self.truth["field_id"])].to_parquet(series)
            grazing.init(project, fields=fields)
            grazing.import_data(project, [series])
            grazing.detect(project)
            verdicts, events = (pd.DataFrame(grazing.table(project, what)) for what in ("verdicts", "events"))
        truth = pd.DataFrame(self.truth[[name for name in (*KEY, "kind", "label") if name in self.truth]])
        return truth.merge(verdicts.drop(columns="label", errors="ignore"), on=KEY), events.merge(truth[KEY])

    def with_bands(self, *bands: str) -> Self:
        """With none, NDVI alone. Snow stays."""
        return replace(self, series=clear_rows(self.series)[["field_id", "date", *(bands or ["NDVI"])]])

    def without_snow(self) -> Self:
        """As `import` leaves a series that has the bands to show snow."""
        return replace(self, series=self.series[~np.broadcast_to(masks.snow(self.series), len(self.series))])

    def of_kind(self, kind: str) -> Self:
        truth = self.truth[self.truth["kind"] == kind]
        return replace(self, series=self.series[self.series["field_id"].isin(truth["field_id"])], truth=truth)

    def each_season_apart(self) -> Self:
        """Each field-season as a field of its own, with the dates up to the end of its year."""
        truth = self.truth.assign(season_id=self.truth["field_id"] + " " + self.truth["year"].astype(str))
        rows = self.series.merge(truth[[*KEY, "season_id"]], on="field_id")
        rows = rows[rows["date"].dt.year <= rows["year"]]
        series = rows.assign(field_id=rows["season_id"]).drop(columns="season_id")
        return replace(self, series=series, truth=truth.assign(field_id=truth["season_id"]))

    def until(self, day: str) -> Self:
        apart = self.each_season_apart()
        return replace(apart, series=apart.series[~_from_day(apart.series, day)].drop(columns="year"))

    def clouded(self, first: str, last: str) -> Self:
        """Without a picture between these days (MM-DD) of any year. Radar stays."""
        seen = ~self.series["date"].dt.strftime("%m-%d").between(first, last)
        return replace(self, series=self.series.assign(clear=seen & self.series.get("clear", True)))

    def ploughed_on(self, day: str, soils: pd.DataFrame) -> Self:
        """From that day on, each field-season has one of the `soils`' spectra, with 3% of noise."""
        apart, rng = self.each_season_apart(), np.random.default_rng(0)
        series = apart.series.copy()
        bare = _from_day(series, day)
        spectra = soils[list(BANDS)].to_numpy()[pd.factorize(series["field_id"][bare])[0] % len(soils)]
        series.loc[bare, list(BANDS)] = spectra * rng.normal(1, 0.03, spectra.shape)
        return replace(apart, series=series.drop(columns="year"))


def _from_day(series: pd.DataFrame, day: str) -> pd.Series:
    starts = {year: pd.Timestamp(f"{year}-{day}") for year in series["year"].unique()}
    return series["date"] >= series["year"].map(starts)


def _read(folder: str, name: str = "fields.gpkg") -> tuple[pd.DataFrame, gpd.GeoDataFrame]:
    return pd.read_parquet(DATA / folder / "series.parquet"), gpd.read_file(DATA / folder / name).to_crs(4326)


def _blocks(fields: gpd.GeoDataFrame, degrees: float) -> pd.Series:
    return (fields.bounds["minx"] // degrees).astype(str) + (fields.bounds["miny"] // degrees).astype(str)


def managed() -> CoverSet:
    series, fields = _read("managed-grassland")
    truth = fields.merge(pd.read_csv(DATA / "managed-grassland" / "labels.csv"))
    return CoverSet("mountain meadows", series, truth.assign(kind=GRASS, block=truth["site"]))


def france() -> CoverSet:
    series, points = _read("france-points", "points.gpkg")
    label = points["label"]
    kinds = {
        LEY: label == "temporary_meadows",
        GRASS: points["cover"] == "grass",
        WOODY: label.str.contains("vine|nuts|pears|nurseries|tree"),
        OTHER: label.str.contains("fallow|fodder|alfalfa|clover"),
    }
    kind = np.select(list(kinds.values()), list(kinds), ARABLE)
    return CoverSet("French points", series, points.assign(year=2023, kind=kind, block=_blocks(points, 0.25)))


def dutch_parcels() -> CoverSet:
    series, fields = _read("dutch-parcels")
    kind = fields["cover"].replace({"arable crop": ARABLE, "permanent grass": GRASS})
    return CoverSet("Dutch parcels", series, fields.assign(year=2023, kind=kind, block=_blocks(fields, 0.02)))


def dutch_grass() -> CoverSet:
    """It has no boundaries, so its folds are by parcel, and the parcels are set out on a grid."""
    series = pd.read_parquet(DATA / "dutch-grass" / "series.parquet")
    ids = series.dropna(subset="NDVI")["field_id"].unique()
    return CoverSet("Dutch grass", series, _grass_on_a_grid(ids, 2023))


def jrc_meadows() -> CoverSet:
    """Ten mown parcels without boundaries, which are darker than the other sets' grass."""
    series = pd.read_parquet(DATA / "jrc-cuts" / "series.parquet")
    return CoverSet("JRC meadows", series, _grass_on_a_grid(series["field_id"].unique(), 2020))


def _grass_on_a_grid(ids: np.ndarray, year: int) -> gpd.GeoDataFrame:
    row, column = np.divmod(np.arange(len(ids)), 80)
    places = gpd.points_from_xy(5.3 + 0.003 * column, 51.85 + 0.002 * row, crs=4326)
    return gpd.GeoDataFrame({"field_id": ids, "year": year, "kind": GRASS, "block": ids}, geometry=places)


def steppe() -> CoverSet:
    series, fields = _read("colorado-steppe")
    truth = fields.merge(pd.DataFrame({"year": series["date"].dt.year.unique()}), "cross")
    truth = truth.merge(pd.read_csv(DATA / "colorado-steppe" / "labels.csv"), "left")
    return CoverSet("Colorado steppe", series, truth.assign(kind=GRASS, block=truth["field_id"]))


def flanders() -> CoverSet:
    """Squares of 40 m, in the drought of 2018 and the dry summer of 2019."""
    chips = [_flemish_chip(name) for name in ("a-2018", "b-2019")]
    return CoverSet("Flemish squares", *(pd.concat(parts, ignore_index=True) for parts in zip(*chips)))


def _flemish_chip(name: str) -> tuple[pd.DataFrame, gpd.GeoDataFrame]:
    folder = DATA / "flanders" / name
    squares = []
    for size in (10, 20):
        cube = xr.load_dataset(folder / f"s2_{size}m.nc", mask_and_scale=False).rename(timestamp="time")
        layers = cube[[band for band in BANDS if band in cube]] / 10_000
        if "SCL" in cube:
            layers["clear"] = cube["SCL"].isin(masks.CLEAR_SCENE_CLASSES)
        squares.append(layers.coarsen(x=40 // size, y=40 // size).mean())
    cube = xr.merge(squares, join="override", compat="override")
    truth = _pure_squares(folder / "land_cover.tif", cube, 4, {13: GRASS, 11: ARABLE})
    series = _series(cube.assign(clear=cube["clear"] == 1), truth)
    return series, truth.assign(year=int(name[2:]), block=name)


def slovenia() -> CoverSet:
    """Squares of 50 m. The NDVI is top-of-atmosphere, and the only band."""
    ndvi = xr.load_dataset(DATA / "slovenia" / "ndvi.nc")[["NDVI"]]
    cube = ndvi.coarsen(x=5, y=5, boundary="trim").reduce(np.mean)
    truth = _pure_squares(DATA / "slovenia" / "land_use.tif", cube, 5, {3: GRASS, 2: WOODY})
    years = truth.merge(pd.DataFrame({"year": [2016, 2017]}), "cross")
    return CoverSet("Slovenian squares", _series(cube, truth).dropna(), years.assign(block="one"))


def _pure_squares(path: object, cube: xr.Dataset, pixels: int, kinds: dict[int, str]) -> gpd.GeoDataFrame:
    with rasterio.open(path) as file:
        codes, crs = file.read(1), file.crs
    squares = xr.DataArray(codes, dims=("y", "x")).coarsen(x=pixels, y=pixels, boundary="trim")
    pure = squares.min().where(squares.min() == squares.max()).assign_coords(x=cube["x"], y=cube["y"])
    table = pure.to_series().map(kinds).dropna().rename("kind").reset_index()
    table["field_id"] = [f"{x:.0f}E{y:.0f}N" for x, y in zip(table["x"], table["y"])]
    return gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(table["x"], table["y"], crs=crs)).to_crs(4326)


def _series(cube: xr.Dataset, truth: gpd.GeoDataFrame) -> pd.DataFrame:
    rows = cube.to_dataframe().reset_index().merge(truth[["x", "y", "field_id"]])
    return rows.assign(date=rows["time"].dt.normalize())[["field_id", "date", *cube.data_vars]]


def real_soils(count: int = 50) -> pd.DataFrame:
    """Spectra of French maize and sunflower fields around sowing, when they are tilled and bare."""
    points = france()
    sown = points.truth["field_id"][points.truth["label"].str.contains("maize|sunflower")]
    rows = clear_rows(points.series[points.series["field_id"].isin(sown)])
    bare = rows[rows["date"].between("2023-04-20", "2023-06-01") & rows["NDVI"].between(0.1, 0.25)]
    return bare.sample(count, random_state=0)
