"""The names that an adviser gives to types.

A rerun may number its types differently, merge them or split them. So a name is stored with the land that it
was given to, and goes to the type that is that land now, if there is one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import msgspec
import numpy as np
import pandas as pd

from grazing_core.errors import InputError
from grazing_core.pastures.method.profiles import monthly
from grazing_core.pastures.method.succession import LandSample, Overlap
from grazing_core.pastures.views.maps import NO_TYPE, Legend
from grazing_core.pastures.workflow.findings import Findings
from grazing_core.project import records
from grazing_core.project.folder import Project
from grazing_core.storage import damaged
from grazing_core.ui.views import palette

LONGEST_NAME = 60


@dataclass(frozen=True)
class NamedLand:
    """A name for type `cluster` of the map in `land`, a LandSample as JSON. An empty name takes one away.

    `colour` is the type's place in the palette. `replaces` has the keys of the entries that named this type
    before, separated by commas.
    """

    table: ClassVar[str] = "pasture_land_names"

    name: str
    cluster: str
    colour: str
    land: str
    replaces: str


@dataclass(frozen=True)
class NamedCurve:
    """A name as 0.1.0 stored it: with the type's curve in `period`, a _Curve as JSON."""

    table: ClassVar[str] = "pasture_type_names"

    name: str
    period: str
    curve: str


@dataclass(frozen=True)
class _Curve:
    """The `values` by month, how far from them a type may be, and the number of `types` at the time."""

    values: dict[int, float]
    reach: float
    types: int


@dataclass(frozen=True)
class _Claim:
    """An entry on today's map: the type that it names, if any, and the `shares` of its land by type.

    An entry that has only a curve has neither shares nor a colour.
    """

    key: str
    name: str
    heir: int | None
    shares: Mapping[int, float]
    colour: int | None = None


def unnamed(cluster: int) -> str:
    return f"Type {cluster}"


def parse_names(given: Mapping[int, str] | Sequence[str]) -> dict[int, str]:
    """From a mapping, or from texts such as "1=Ryegrass"."""
    if isinstance(given, Mapping):
        given = [f"{number}={name}" for number, name in given.items()]
    names = {}
    for text in [given] if isinstance(given, str) else given:
        number, equals, name = text.partition("=")
        if not equals or not number.strip().isdecimal():
            raise InputError(f"Give a name after its type's number, as in 1=Ryegrass, not as {text!r}.")
        if len(name := " ".join(name.split())) > LONGEST_NAME:
            raise InputError(
                f"A type's name has at most {LONGEST_NAME} characters, not {len(name)}. Shorten it."
            )
        names[int(number)] = name
    return names


def name_types(project: Project, findings: Findings, names: Mapping[int, str]) -> None:
    """Store all of the names or none. An empty name brings back the type's number."""
    names = parse_names(names)
    if unknown := sorted(set(names) - set(findings.descriptions)):
        raise InputError(f"There is no type {unknown[0]}. Choose from {list(findings.descriptions)}.")
    claims, land = _claims(project, findings), msgspec.json.encode(findings.sample).decode()
    colours, entries = _colours(claims, findings), []
    for number, name in names.items():
        replaces = ",".join(claim.key for claim in claims if claim.heir == number)
        entries.append(NamedLand(name, str(number), str(colours[number]), land, replaces))
    records.append(project, entries)


def hand_over(project: Project, findings: Findings) -> dict[int, int]:
    """Before a map is replaced, tie the names that it has by curve alone to their land.

    Returns each type's place in the palette.
    """
    claims = _claims(project, findings)
    if names := {number: claim.name for number, claim in _latest(claims).items() if claim.colour is None}:
        name_types(project, findings, names)
    return _colours(claims, findings)


def legend_of(project: Project, findings: Findings) -> Legend:
    claims = _claims(project, findings)
    given = {number: claim for number, claim in _latest(claims).items() if claim.name}
    names = {
        number: given[number].name if number in given else unnamed(number) for number in findings.descriptions
    }
    taken = [*names.values(), NO_TYPE]
    names = {
        number: f"{name} ({number})" if taken.count(name) > 1 else name for number, name in names.items()
    }
    colours = {number: palette.category(place) for number, place in _colours(claims, findings).items()}
    return Legend(names, colours, _notes(claims, given))


def _colours(claims: Sequence[_Claim], findings: Findings) -> dict[int, int]:
    """A name brings its colour back with it, in exchange for the one that the map gave its type."""
    colours = dict(findings.colours)
    for number, claim in _latest(claims).items():
        if claim.colour is not None:
            given_up = colours[number]
            colours = {
                other: given_up if place == claim.colour else place for other, place in colours.items()
            }
            colours[number] = claim.colour
    return colours


def _notes(claims: Sequence[_Claim], given: Mapping[int, _Claim]) -> list[str]:
    """What became of each name, while some name's land is in a type that has none, or in no type."""
    shown = {claim.name for claim in given.values()}
    lost = {
        claim.name: claim
        for claim in claims
        if claim.name and claim.name not in shown and claim.heir is None
        if not claim.shares or claim.shares.keys() - given.keys()
    }
    if not lost:
        return []
    kept = [f"“{claim.name}” is type {number}." for number, claim in sorted(given.items())]
    return [*map(_fate, lost.values()), *kept]


def _fate(claim: _Claim) -> str:
    if not claim.shares:
        return f"The land called “{claim.name}” has no type now."
    if len(claim.shares) == 1:
        return f"“{claim.name}” has merged with other land into type {next(iter(claim.shares))}."
    parts = [f"type {number} ({share:.0%})" for number, share in claim.shares.items()]
    return f"“{claim.name}” is now split between {', '.join(parts[:-1])} and {parts[-1]}."


def _latest(claims: Sequence[_Claim]) -> dict[int, _Claim]:
    return {claim.heir: claim for claim in claims if claim.heir is not None}


def _claims(project: Project, findings: Findings) -> list[_Claim]:
    """The entries that no later one has replaced. Of two for one type, the later counts."""
    entries = records.history(project, NamedLand)
    replaced = {key for keys in entries["replaces"] for key in keys.split(",")}
    try:
        claims = _curve_claims(project, findings, replaced)
        for number, entry in enumerate(entries.itertuples()):
            if (key := f"land {number}") not in replaced:
                overlap, was = _overlap(entry.land, findings), int(entry.cluster)
                claims.append(
                    _Claim(key, entry.name, overlap.heir(was), overlap.shares(was), int(entry.colour))
                )
    except InputError:
        raise
    except (ValueError, IndexError) as error:
        raise damaged(project.root / "records.sqlite") from error
    return claims


def _overlap(land: str, findings: Findings) -> Overlap:
    if land not in findings.overlaps:
        findings.overlaps[land] = Overlap.of(msgspec.json.decode(land, type=LandSample), findings.map)
    return findings.overlaps[land]


def _curve_claims(project: Project, findings: Findings, replaced: set[str]) -> list[_Claim]:
    """0.1.0's names, each for the type with the nearest curve, by the root mean square over the months.

    On its own map they stand as it showed them. On a later map they need as many types as they were given
    among, since a curve cannot tell a merger.
    """
    among_as_many: list[_Claim] = []
    among_other_types: list[_Claim] = []
    for number, entry in enumerate(records.history(project, NamedCurve).itertuples()):
        if (key := f"curve {number}") in replaced:
            continue
        curve = msgspec.json.decode(entry.curve, type=_Curve)
        period = entry.period if entry.period in findings.periods else findings.summary.basis
        years = monthly(findings.curves[findings.curves["period"] == period]).astype(float)
        gaps = np.sqrt(np.square(years - pd.Series(curve.values)).mean(axis=1)).dropna()
        if gaps.empty or gaps.min() > curve.reach:
            continue
        claim = _Claim(key, entry.name, int(gaps.idxmin()), {})
        if curve.types == len(findings.descriptions):
            among_as_many.append(claim)
        elif not findings.summary.colours:  # The map is 0.1.0's own.
            among_other_types.append(claim)
    return among_other_types + among_as_many
