"""A part of the printable report. All text is plain; the template escapes it."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Picture:
    """A PNG, and the colour (as #rrggbb) of each entry of its legend."""

    caption: str
    png: bytes
    legend: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Drawing:
    """Like a picture, from `svg.picture`. It takes the page's whole width."""

    caption: str
    svg: str
    legend: dict[str, str]


@dataclass(frozen=True)
class Section:
    """`tables` maps each caption to a table that is ready to print."""

    title: str
    paragraphs: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    pictures: list[Picture] = field(default_factory=list)
    drawings: list[Drawing] = field(default_factory=list)
