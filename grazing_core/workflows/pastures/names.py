"""The names that the adviser gives to types.

A rerun may number its types differently, so a name is stored with the seasonal curve that it was given to,
and goes to whichever type has that curve now.
"""

import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.pastures.profiles import monthly
from grazing_core.project import records
from grazing_core.project.folder import Project
from grazing_core.project.runs import Run, damaged

LONGEST_NAME = 60
# As a share of the way to the nearest other type. A merger of two types lies half way, and gets neither name.
REACH = 0.4


@dataclass(frozen=True)
class TypeName:
    """`curve` is JSON: the type's `values` by month in `period`, their `reach`, and the number of `types`."""

    table: ClassVar[str] = "pasture_type_names"

    name: str
    period: str
    curve: str


def name_type(project: Project, run: Run, cluster: int, name: str) -> None:
    """Name a type of a "pastures" run. An empty name brings back its number."""
    name = " ".join(name.split())
    if len(name) > LONGEST_NAME:
        raise InputError(f"A type's name has at most {LONGEST_NAME} characters, not {len(name)}. Shorten it.")
    years = _usual_years(run.table("curves"), run.summary["basis"])
    if cluster not in years.index:
        raise InputError(f"There is no type {cluster}. Choose from {years.index.tolist()}.")
    own = years.loc[cluster].dropna()
    gaps = _gaps(years.drop(cluster), own).dropna()
    curve = {"values": own.to_dict(), "reach": REACH * min(gaps, default=0.1), "types": len(years)}
    records.append(project, [TypeName(name, run.summary["basis"], json.dumps(curve))])


def type_names(project: Project, run: Run) -> dict[int, str]:
    """Each type's name. Of several, the latest given among as many types counts, or else the latest."""
    curves, numbers = run.table("curves"), list(map(int, run.summary["descriptions"]))
    entries, claims = records.history(project, TypeName), []
    usual = {
        period: _usual_years(curves, period if period in run.summary["periods"] else run.summary["basis"])
        for period in entries["period"].unique()
    }
    for order, entry in enumerate(entries.itertuples()):
        try:
            curve = json.loads(entry.curve)
            gaps = _gaps(usual[entry.period], pd.Series(curve["values"]).rename(int)).dropna()
            if len(gaps) and gaps.min() <= curve["reach"]:
                claims.append((curve["types"] == len(numbers), order, int(gaps.idxmin()), entry.name))
        except (ValueError, KeyError, TypeError) as error:
            raise damaged(project.root / "records.sqlite") from error
    given = {number: name for *_, number, name in sorted(claims)}
    names = {number: given.get(number) or f"Type {number}" for number in numbers}
    shared = [name for name in names.values() if list(names.values()).count(name) > 1]
    return {number: f"{name} ({number})" if name in shared else name for number, name in names.items()}


def _usual_years(curves: pd.DataFrame, period: str) -> pd.DataFrame:
    return monthly(curves[curves["period"] == period]).astype(float)


def _gaps(years: pd.DataFrame, year: pd.Series) -> pd.Series:
    """The root mean square difference of each row from `year`, over the months that both have."""
    return np.sqrt(np.square(years - year).mean(axis=1))
