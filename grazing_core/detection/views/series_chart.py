"""A field's season as a chart: described once, then drawn with Plotly for a page or as SVG for print."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle
from typing import Any, Self

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from grazing_core.detection.views.evidence import Evidence
from grazing_core.detection.views.verdicts import chance_percent
from grazing_core.imagery.bands import COHERENCE, OPTICAL, RADAR
from grazing_core.labels import GRAZING, MOWING, PLOUGHING
from grazing_core.ui.views import figures, palette, svg

FIELD, NEIGHBOURS = "this field", "most of its neighbours"
_DASHES = {MOWING: (5, 3), GRAZING: (2, 3), PLOUGHING: (9, 0)}
_WINDOW_OPACITY, _PERIOD_OPACITY = 0.15, 0.08
_USUAL_BACKSCATTER_DB = (-25.0, 0.0)
# The plot's place on paper, in pixels.
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, svg.WIDTH - 12, 24, 210
_STEPS_UP = 5


@dataclass(frozen=True)
class Event:
    """It happened between `earliest` and `latest`. Both are `date` where no window was stored."""

    kind: str
    date: pd.Timestamp
    earliest: pd.Timestamp
    latest: pd.Timestamp
    words: str

    @classmethod
    def of(cls, row: dict[Any, Any]) -> Self:
        """From the filled cells of a row of the events table."""
        kind, date = row["event"], row["date"]
        earliest, latest = row.get("earliest", date), row.get("latest", date)
        first, last, likeliest = (f"{day.day} {day:%b}" for day in (earliest, latest, date))
        when = f"between {first} and {last}" if earliest < latest else f"about {likeliest}"
        details = [f"confidence {chance_percent(row['confidence'])}"]
        if row.get("sensor", "optical") != "optical":
            details.append(f"seen by {row['sensor']}")
        if "share" in row:
            details.append(f"{row['share']:.0%} of the field")
        return cls(kind, date, earliest, latest, f"{kind} {when} ({', '.join(details)})")


def events_of(evidence: Evidence) -> list[Event]:
    return [Event.of(row.dropna().to_dict()) for _, row in evidence.events.iterrows()]


@dataclass(frozen=True)
class LostDates:
    """Days without a usable value, for one reason."""

    reason: str
    dates: pd.Series
    colour: str


@dataclass(frozen=True)
class Span:
    """A rule's period, drawn as a frame around its days."""

    name: str
    first: pd.Timestamp
    last: pd.Timestamp


@dataclass(frozen=True)
class SeriesChart:
    """`values` and `neighbours` (with `low` and `high`) are indexed by date."""

    axis_title: str
    usual_range: tuple[float, float]
    start: pd.Timestamp
    end: pd.Timestamp
    values: pd.Series
    neighbours: pd.DataFrame
    lost: list[LostDates]
    events: list[Event]
    periods: Sequence[Span] = ()

    @classmethod
    def of(cls, evidence: Evidence, measure: str, periods: Sequence[Span] = ()) -> Self:
        values, lost = evidence.observed(measure), []
        if measure not in (*RADAR, *COHERENCE):
            values = values[~values.index.isin(evidence.spoilt)]
            lost = [
                LostDates("cloud or snow", evidence.masked_dates(), palette.GREY),
                LostDates("spoilt: haze, shadow or snow", evidence.spoilt, palette.ORANGE),
            ]
        events = events_of(evidence)
        # Ploughing for a crop may come before the season's first day.
        start = min([evidence.start, *(event.date for event in events)])
        return cls(
            axis_title=f"{measure} ({_unit(measure)})",
            usual_range=_USUAL_BACKSCATTER_DB if measure in RADAR else (0, 1),
            start=start,
            end=max([evidence.end, *(event.date for event in events)]),
            values=values,
            neighbours=evidence.neighbour_range(measure),
            lost=[days for days in lost if len(days.dates)],
            events=events,
            periods=periods,
        )


def _unit(measure: str) -> str:
    if measure in RADAR:
        return "backscatter, dB"
    return "reflectance" if measure in OPTICAL else "no unit"


def series_figure(chart: SeriesChart) -> go.Figure:
    """Lost dates and events stand on a hidden second axis, from 0 at the bottom to 1 at the top."""
    figure, spread = go.Figure(), chart.neighbours
    if len(spread):
        figure.add_trace(figures.band(spread.index, spread["low"], spread["high"], palette.GREY, NEIGHBOURS))
    figure.add_scatter(
        x=chart.values.index,
        y=chart.values,
        mode="lines+markers",
        name=FIELD,
        line={"color": palette.GREEN},
        hovertemplate="%{x|%d %b %Y}: %{y:.2f}<extra></extra>",
    )
    for days in chart.lost:
        figure.add_scatter(
            x=days.dates,
            y=np.full(len(days.dates), 0.02),
            yaxis="y2",
            mode="markers",
            name=days.reason,
            marker={"color": days.colour, "symbol": "x-thin-open", "size": 6},
            hovertemplate=f"%{{x|%d %b %Y}}: {days.reason}<extra></extra>",
        )
    for kind in dict.fromkeys(event.kind for event in chart.events):
        figure.add_traces(_event_traces(kind, [event for event in chart.events if event.kind == kind]))
    for period, dash in zip(chart.periods, cycle(("solid", "dot", "dash", "dashdot"))):
        figure.add_scatter(
            x=[period.first, period.first, period.last, period.last],
            y=[0, 1, 1, 0],
            yaxis="y2",
            mode="lines",
            name=f"rule: {figures.text(period.name)}",
            line={"color": palette.SKY, "width": 3, "dash": dash},
            fill="toself",
            fillcolor=palette.faint(palette.SKY, _PERIOD_OPACITY),
            hoverinfo="skip",
        )
    figure.update_layout(
        xaxis={"title": "Date", "range": [chart.start, chart.end]},
        yaxis={"title": chart.axis_title},
        yaxis2={"overlaying": "y", "range": [0, 1], "visible": False},
    )
    return figures.style(figure)


def _event_traces(kind: str, events: Sequence[Event]) -> list[go.Scatter]:
    colour, shared = palette.EVENT[kind], {"yaxis": "y2", "legendgroup": kind}
    windows = go.Scatter(
        x=[day for one in events for day in (one.earliest, one.earliest, one.latest, one.latest, None)],
        y=[0, 1, 1, 0, None] * len(events),
        mode="none",
        fill="toself",
        fillcolor=palette.faint(colour, _WINDOW_OPACITY),
        showlegend=False,
        hoverinfo="skip",
        **shared,
    )
    heights = [*np.linspace(0, 1, _STEPS_UP), None]
    dates = go.Scatter(
        x=[event.date for event in events for _ in heights],
        y=heights * len(events),
        mode="lines",
        name=kind,
        line={"color": colour, "dash": "{}px,{}px".format(*_DASHES[kind])},
        text=[event.words for event in events for _ in heights],
        hovertemplate="%{text}<extra></extra>",
        **shared,
    )
    return [windows, dates]


@dataclass(frozen=True)
class _Paper:
    """Where days and values fall in the printed plot."""

    first: np.datetime64
    last: np.datetime64
    low: float
    high: float

    @classmethod
    def under(cls, chart: SeriesChart) -> Self:
        first, last = np.array([chart.start, chart.end], "datetime64[D]")
        low, high = np.floor(chart.values.min() * _STEPS_UP), np.ceil(chart.values.max() * _STEPS_UP)
        usual_low, usual_high = chart.usual_range
        return cls(first, last, min(usual_low, low / _STEPS_UP), max(usual_high, high / _STEPS_UP))

    def across(self, days: ArrayLike) -> np.ndarray:
        share = (np.asarray(days, "datetime64[D]") - self.first) / (self.last - self.first)
        return np.asarray(np.interp(share, (0, 1), (_LEFT, _RIGHT)))

    def up(self, values: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(np.asarray(values), (self.low, self.high), (_BOTTOM, _TOP)))


def series_drawing(
    chart: SeriesChart,
    named: Callable[[str], str] = str,
    month: Callable[[pd.Timestamp], str] = "{:1 %b}".format,
) -> str:
    """The chart must have a value. `named` and `month` put the legend and the dates in the reader's words."""
    paper, spread = _Paper.under(chart), chart.neighbours
    parts, legend = _axes(paper, chart.axis_title, month), {FIELD: palette.GREEN}
    if len(spread):
        x = paper.across(spread.index)
        ring = svg.points([*x, *x[::-1]], paper.up([*spread["high"], *spread["low"].iloc[::-1]]))
        parts.append(f'<polygon points="{ring}" fill="{palette.faint(palette.GREY)}"/>')
        legend[NEIGHBOURS] = palette.LIGHT_GREY
    for days in chart.lost:
        marks = "".join(f"M{x:.0f} {_BOTTOM}v-6" for x in paper.across(days.dates))
        parts.append(f'<path d="{marks}" stroke="{days.colour}" stroke-width="2"/>')
        legend[days.reason] = days.colour
    for period in chart.periods:
        first, last = paper.across([period.first, period.last])
        parts.append(
            f'<rect x="{first:.0f}" y="{_TOP}" width="{last - first:.0f}" height="{_BOTTOM - _TOP}" '
            f'fill="{palette.faint(palette.SKY, _PERIOD_OPACITY)}" stroke="{palette.SKY}" stroke-width="2"/>'
        )
        legend[period.name] = palette.SKY
    for event in chart.events:
        parts.append(_event_marks(paper, event))
        legend[event.kind] = palette.EVENT[event.kind]
    line = svg.points(paper.across(chart.values.index), paper.up(chart.values))
    dots = "".join(f"M{point}h0" for point in line.split())
    entries = "".join(
        f'<tspan dx="6" fill="{colour}">■</tspan> {escape(named(name))}' for name, colour in legend.items()
    )
    parts += [
        f'<polyline points="{line}" fill="none" stroke="{palette.GREEN}" stroke-width="1.5"/>',
        f'<path d="{dots}" stroke="{palette.GREEN}" stroke-width="6" stroke-linecap="round"/>',
        f'<text y="12" font-size="10">{entries}</text>',
    ]
    return svg.picture(parts, _BOTTOM + 22, escape(chart.axis_title))


def _axes(paper: _Paper, title: str, month: Callable[[pd.Timestamp], str]) -> list[str]:
    ticks = np.linspace(paper.low, paper.high, _STEPS_UP + 1)
    months = pd.date_range(paper.first, paper.last, freq="MS")
    below = svg.labels_below(map(month, months), paper.across(months), _BOTTOM)
    return [*svg.value_axis(title, ticks, paper.up(ticks), _LEFT), *below]


def _event_marks(paper: _Paper, event: Event) -> str:
    colour, (dash, gap) = palette.EVENT[event.kind], _DASHES[event.kind]
    earliest, date, latest = paper.across([event.earliest, event.date, event.latest])
    return (
        f'<rect x="{earliest:.0f}" y="{_TOP}" width="{latest - earliest:.0f}" height="{_BOTTOM - _TOP}" '
        f'fill="{palette.faint(colour, _WINDOW_OPACITY)}"/>'
        f'<path d="M{date:.0f} {_TOP}V{_BOTTOM}" stroke="{colour}" stroke-width="1.5" '
        f'stroke-dasharray="{dash} {gap}"/>'
    )
