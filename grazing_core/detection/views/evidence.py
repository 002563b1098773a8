"""What is known about one field in one season, and its figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from grazing_core.detection.method.observations import clear_rows
from grazing_core.imagery import indices
from grazing_core.imagery.bands import COHERENCE, DESCRIPTIONS, OPTICAL, RADAR
from grazing_core.ui.views import figures, palette

_MIN_NEIGHBOURS = 3


@dataclass(frozen=True)
class Chip:
    """The field on one day, with its outline. `rgba` is (row, column, 4)."""

    date: pd.Timestamp
    rgba: np.ndarray
    scene: str


@dataclass(frozen=True)
class Evidence:
    """`field` and `verdict` are rows of the fields and the verdicts. `neighbours` holds their series.

    `no_pictures` says why pictures that are fetched on demand are lacking.
    """

    field: pd.Series
    year: int
    start: pd.Timestamp
    end: pd.Timestamp
    verdict: pd.Series | None
    series: pd.DataFrame
    neighbours: pd.DataFrame
    events: pd.DataFrame
    votes: pd.DataFrame
    chips: list[Chip]
    true_colour: bool
    spoilt: pd.Series
    no_pictures: str = ""

    @property
    def measures(self) -> list[str]:
        """The indices and bands that the field has values for."""
        counts = self.series.count().to_dict()
        bands = [name for name in (*OPTICAL, "NDVI", *RADAR, *COHERENCE) if counts.get(name)]
        return list(dict.fromkeys([*indices.available(bands), *bands]))

    def observed(self, measure: str) -> pd.Series:
        """The field's usable values, by date."""
        return _usable(self.series, measure)

    def clear_dates(self) -> pd.Series:
        """Without those that detection found spoilt, or filled in."""
        clear = (clear_rows(self.series) if "NDVI" in self.measures else self.series.query("clear"))["date"]
        return clear[~clear.isin(self.spoilt)]

    def masked_dates(self) -> pd.Series:
        """Days lost to cloud, shadow or snow. A day with radar alone is not one of them."""
        radar, optical = (
            np.isfinite(self.series.filter(bands).to_numpy("float32")).any(axis=1)
            for bands in ([*RADAR, *COHERENCE], [*OPTICAL, "NDVI"])
        )
        return self.series["date"][~self.series["clear"].to_numpy() & (optical | ~radar)]

    def neighbour_range(self, measure: str) -> pd.DataFrame:
        """By date, the `low` and `high` ends of the middle 80% of the neighbours."""
        by_date = _usable(self.neighbours, measure).groupby("date")
        spread = pd.DataFrame({"low": by_date.quantile(0.1), "high": by_date.quantile(0.9)})
        return spread[by_date.size() >= _MIN_NEIGHBOURS]


def measure_name(measure: str) -> str:
    meaning = indices.INDICES[measure].meaning if measure in indices.INDICES else DESCRIPTIONS[measure]
    return f"{measure} ({meaning})"


def _ballot(votes: pd.DataFrame) -> tuple[pd.Series, str]:
    """Each member's chance of the answer that it was trained to give against a find, and that answer."""
    return (votes["p_in_use"], "in use") if "p_in_use" in votes else (votes["p_grazed"], "grazed")


def votes_sentence(votes: pd.DataFrame) -> str:
    chances, answer = _ballot(votes)
    return f"{(chances >= 0.5).sum()} of the ensemble's {len(votes)} members vote {answer}"


def votes_figure(votes: pd.DataFrame) -> go.Figure:
    chances, answer = _ballot(votes)
    figure = go.Figure()
    for name, colour, rows in (
        (f"votes {answer}", palette.BLUE, chances >= 0.5),
        (f"votes not {answer}", palette.VERMILION, chances < 0.5),
    ):
        figure.add_bar(x=votes["member"][rows], y=chances[rows], name=name, marker_color=colour)
    figure.add_hline(y=0.5, line={"color": palette.GREY, "dash": "dot"})
    figure.update_xaxes(title="Member of the ensemble", dtick=1)
    figure.update_yaxes(title=f"Its score for {answer}", range=[0, 1], tickformat=".0%")
    return figures.style(figure.update_layout(barmode="overlay"), 220)


def _usable(series: pd.DataFrame, measure: str) -> pd.Series:
    values = np.asarray(series[measure] if measure in series else indices.compute(measure, series))
    usable = np.isfinite(values) & (series["clear"].to_numpy() | (measure in (*RADAR, *COHERENCE)))
    return pd.Series(values[usable], pd.DatetimeIndex(series["date"].to_numpy()[usable], name="date"))
