"""Real series with radar, their optical dates hidden for a while, and scores for the cuts found there."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import grazing_core as grazing
from grazing_core.detection.method.observations import Observations, clear_rows
from grazing_core.detection.method.plain_cuts import PlainCuts
from grazing_core.ids import KEY
from grazing_core.imagery.bands import OPTICAL
from grazing_core.labels import MOWING
from grazing_core.seasons import Season

SEASON = Season()
HIDDEN = ("05-20", "07-20")
MATCH = pd.Timedelta(days=12)
# Every fourth parcel of dutch-grass is kept from the shipped networks.
HELD_OUT_EVERY = 4
# dutch-grass has no boundaries and lies about here. jrc-cuts has none either, and is put in the same place.
LONGITUDE, LATITUDE = 5.4, 51.9


@dataclass(frozen=True)
class Site:
    """`cuts` has field_id, year and date, and `uncut` the field-seasons that surely have none when hidden."""

    series: pd.DataFrame
    fields: gpd.GeoDataFrame
    cuts: pd.DataFrame
    uncut: pd.DataFrame
    hidden: tuple[str, str] = HIDDEN

    @classmethod
    def labelled_by_ndvi(
        cls, series: pd.DataFrame, fields: gpd.GeoDataFrame, hidden: tuple[str, str] = HIDDEN
    ) -> Self:
        observations = observed(series, fields)
        plain, keys = PlainCuts.of(observations), observations.keys[KEY]
        start = SEASON.bounds(keys["year"].iloc[0])[0]
        cuts = keys.iloc[plain.cuts["owner"]].assign(
            date=(start + pd.to_timedelta(plain.cuts["day"], "D")).array
        )
        days = _is_hidden(pd.Series(pd.date_range(start, periods=observations.length)), hidden).to_numpy()
        return cls(series, fields, cuts, keys[~plain.doubtful[:, days].any(axis=1)], hidden)

    def clouded(self) -> pd.DataFrame:
        """The series without optical values on the hidden days."""
        series, hidden = self.series.copy(), _is_hidden(self.series["date"], self.hidden)
        series.loc[hidden, series.columns.intersection([*OPTICAL, "NDVI"])] = np.nan
        return series.assign(clear=series["clear"] & ~hidden)

    def detect(self, folder: Path, without: tuple[str, ...] = ()) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The verdicts and the events of a new project, which gets the clouded series less some columns."""
        folder.mkdir(parents=True)
        self.fields[["field_id", "geometry"]].to_parquet(folder / "fields.parquet")
        self.clouded().drop(columns=list(without), errors="ignore").to_parquet(folder / "series.parquet")
        project = folder / "project"
        grazing.init(project, folder / "fields.parquet", season=(SEASON.start, SEASON.end))
        grazing.import_data(project, [folder / "series.parquet"])
        grazing.detect(project)
        return grazing.table(project, "verdicts"), grazing.table(project, "events")

    def hidden_cuts(self, events: pd.DataFrame) -> pd.DataFrame:
        return events[(events["event"] == MOWING) & _is_hidden(events["date"], self.hidden)]

    def matched(self, said: pd.DataFrame) -> np.ndarray:
        """Which of these cuts are real. A hidden cut is matched at most once, within 12 days."""
        true_dates, real = dict(list(self.truth.groupby(KEY)["date"])), np.zeros(len(said), bool)
        for key, rows in said.groupby(KEY).indices.items():
            if key in true_dates:
                near = np.abs(said["date"].to_numpy()[rows, None] - true_dates[key].to_numpy()) <= MATCH
                first, second = linear_sum_assignment(near, maximize=True)
                real[rows[first]] = near[first, second]
        return real

    def f1(self, said: pd.DataFrame) -> float:
        return 2 * self.matched(said).sum() / (len(said) + len(self.truth))

    def claimed(self, rows: pd.DataFrame) -> float:
        """The share of the uncut field-seasons that are among these rows."""
        return (
            len(self.uncut.merge(rows[KEY].drop_duplicates())) / len(self.uncut)
            if len(self.uncut)
            else np.nan
        )

    def commonest_date_f1(self) -> float:
        """The best that one date for every field scores, chosen in hindsight."""
        seasons = self.series.assign(year=self.series["date"].dt.year)[KEY].drop_duplicates()
        starts = pd.to_datetime(seasons["year"].astype("str") + f"-{self.hidden[0]}")
        length = (pd.Timestamp(f"2001-{self.hidden[1]}") - pd.Timestamp(f"2001-{self.hidden[0]}")).days
        return max(
            self.f1(seasons.assign(date=starts + pd.Timedelta(days=day))) for day in range(0, length, 3)
        )

    @property
    def truth(self) -> pd.DataFrame:
        return self.cuts[_is_hidden(self.cuts["date"], self.hidden)]


def observed(series: pd.DataFrame, fields: gpd.GeoDataFrame) -> Observations:
    return Observations.of(clear_rows(series), fields, SEASON)


def dutch_grass(data: Path, *, held_out: bool) -> tuple[pd.DataFrame, gpd.GeoDataFrame]:
    series = pd.read_parquet(data / "dutch-grass" / "series.parquet")
    series = series[(pd.factorize(series["field_id"], sort=True)[0] % HELD_OUT_EVERY == 0) == held_out]
    return series, _points(series)


def dutch_permanent_grass(data: Path) -> Site:
    fields = gpd.read_file(data / "dutch-parcels" / "fields.gpkg").query("cover == 'permanent grass'")
    series = pd.read_parquet(data / "dutch-parcels" / "series.parquet")
    return Site.labelled_by_ndvi(series[series["field_id"].isin(fields["field_id"])], fields)


def jrc_cuts(data: Path, hidden: tuple[str, str] = HIDDEN) -> Site:
    series, cuts = pd.read_parquet(data / "jrc-cuts" / "series.parquet"), _recorded(data / "jrc-cuts")
    return Site(series, _points(series), cuts, cuts[KEY][:0], hidden)


def carpathian_points(data: Path) -> Site:
    """Single pixels. Their list of cuts is partial, and `uncut` holds the seasons with no activity."""
    folder = data / "managed-grassland"
    radar, optical = pd.read_parquet(folder / "radar.parquet"), pd.read_parquet(folder / "series.parquet")
    ids = radar["field_id"].unique()
    series = optical[optical["field_id"].isin(ids)].merge(radar, "outer")
    fields, cuts, unused = (
        table[table["field_id"].isin(ids)]
        for table in (
            gpd.read_file(folder / "fields.gpkg"),
            _recorded(folder),
            pd.read_csv(folder / "labels.csv").query("label == 'no activity'"),
        )
    )
    return Site(series.assign(clear=series["clear"].eq(True)), fields, cuts, unused[KEY])


def _recorded(folder: Path) -> pd.DataFrame:
    events = pd.read_csv(folder / "events.csv", parse_dates=["start"])
    return events.assign(year=events["start"].dt.year, date=events["start"])[events["event"] == MOWING]


def _points(series: pd.DataFrame) -> gpd.GeoDataFrame:
    ids = series["field_id"].unique()
    north, east = np.divmod(np.arange(len(ids)), 70)
    places = gpd.points_from_xy(LONGITUDE + east / 1000, LATITUDE + north / 1000, crs=4326)
    return gpd.GeoDataFrame({"field_id": ids}, geometry=places)


def _is_hidden(dates: pd.Series, hidden: tuple[str, str]) -> pd.Series:
    return (dates.dt.month * 100 + dates.dt.day).between(*(int(day.replace("-", "")) for day in hidden))
