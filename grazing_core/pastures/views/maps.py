"""What each pasture map shows: a code for every unit, and the legend that the codes index."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from grazing_core.pastures.method import change
from grazing_core.ui.views import palette

NO_TYPE = "No type"
FAIRLY_STABLE, STABLE = 0.6, 0.9
_MOST_CLASSES = len(palette.CATEGORIES)


@dataclass(frozen=True)
class Legend:
    """Each type's name and colour. `notes` say what became of names that no type has any more."""

    names: dict[int, str]
    colours: dict[int, str]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Colouring:
    """A code of -1 leaves the unit out."""

    codes: np.ndarray
    legend: dict[str, str]

    @property
    def shown(self) -> dict[str, str]:
        """The part of the legend that is on the map."""
        return dict(entry for code, entry in enumerate(self.legend.items()) if code in self.codes)


def by_type(clusters: np.ndarray, legend: Legend) -> Colouring:
    codes = pd.Index([*legend.names, 0]).get_indexer(clusters)
    colours = {name: legend.colours[number] for number, name in legend.names.items()}
    return Colouring(codes, colours | {NO_TYPE: palette.GREY})


def by_change(states: np.ndarray, after: np.ndarray, legend: Legend) -> Colouring:
    """Clear changes take the colour of their new type, and uncertain ones a colour that no type has."""
    colours = {f"Became {name}": legend.colours[number] for number, name in legend.names.items()}
    colours |= {"Uncertain change": "#000000", "Unchanged": palette.LIGHT_GREY, "Unknown": palette.GREY}
    cases = [states == change.CHANGED, states == change.UNCERTAIN, states == change.UNCHANGED]
    became, count = pd.Index(legend.names).get_indexer(after), len(legend.names)
    return Colouring(np.select(cases, [became, count, count + 1], count + 2), colours)


def all_alike(count: int, name: str) -> Colouring:
    return Colouring(np.zeros(count, int), {name: palette.SKY})


def by_purity(pure: np.ndarray) -> Colouring:
    return Colouring(np.where(pure, 0, 1), {"Pure": palette.SKY, "Mixed, or of no class": palette.GREY})


def by_stability(stability: np.ndarray) -> Colouring:
    """From dark to pale, in colours that no type has: the types' curves stand beside this map."""
    legend = {
        f"Doubtful (under {FAIRLY_STABLE:.0%} of reruns agree)": "#7f0000",
        f"Fairly stable ({FAIRLY_STABLE:.0%} to {STABLE:.0%})": "#fb6a4a",
        f"Stable ({STABLE:.0%} or more)": "#f0d9c4",
        NO_TYPE: palette.GREY,
    }
    codes = np.digitize(stability, [FAIRLY_STABLE, STABLE])
    return Colouring(np.where(np.isnan(stability), list(legend).index(NO_TYPE), codes), legend)


def by_reference(classes: pd.Series, clusters: np.ndarray, legend: Legend) -> Colouring:
    """Each class takes the colour of the type that it overlaps most, so that agreement shows at a glance."""
    common = classes.value_counts().index[:_MOST_CLASSES]
    typed = (clusters > 0) & classes.isin(common).to_numpy()
    colours: dict[str, str] = {}
    pairs = pd.DataFrame({"class": classes[typed], "type": clusters[typed]}).value_counts()
    for name, cluster in pairs.index:
        if name not in colours and legend.colours[cluster] not in colours.values():
            colours[name] = legend.colours[cluster]
    unused = [colour for colour in palette.CATEGORIES if colour not in colours.values()]
    spare = sorted(unused, key=lambda colour: colour in legend.colours.values())
    colours |= dict(zip(common.difference(list(colours), sort=False), spare))
    codes = pd.Index(colours).get_indexer(classes)
    codes[codes < 0] = len(colours)
    return Colouring(codes, colours | {"Another class, or none": palette.GREY})
