"""The printable report: one HTML file that needs no script, font or picture from anywhere else."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from grazing_core.display import palette, pictures
from grazing_core.display.evidence import Evidence
from grazing_core.display.inspection_text import Figure
from grazing_core.display.report_drawings import series_drawing
from grazing_core.display.section import Section
from grazing_core.labels import SEEN

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "photo": lambda rgba: pictures.data_uri(rgba, photo=True),
    "png": lambda content: f"data:image/png;base64,{base64.b64encode(content).decode()}",
    "cell": lambda value: "" if pd.isna(value) else f"{value:,.2f}" if isinstance(value, float) else value,
    "series_drawing": series_drawing,
}


@dataclass(frozen=True)
class Sheet:
    """One field's page. `status` is its verdict after any review, and `scenes` those of its clear dates."""

    title: str
    status: str
    facts: dict[str, str]
    evidence: Evidence
    scenes: list[str]


@dataclass(frozen=True)
class Headline:
    """The first page: a few large `figures`, sentences, and a map drawn as SVG."""

    figures: list[Figure]
    sentences: list[str]
    notes: list[str]
    map: str
    legend: dict[str, str]


@dataclass(frozen=True)
class Report:
    """`sheets` is read once, while the file is written, so that their pictures are never all in memory."""

    title: str
    subtitle: str
    simulated: bool
    headline: Headline | None
    sections: list[Section]
    sheets: Iterable[Sheet]


def write_report(report: Report, path: Path) -> None:
    page = _TEMPLATES.get_template("report.html").stream(report=report, colours=palette.STATUS, outcomes=SEEN)
    page.dump(str(path), encoding="utf-8")
