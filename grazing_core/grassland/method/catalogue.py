"""The kinds of classifier and the feature experiments, by name."""

from dataclasses import dataclass

from grazing_core.evaluation.folds import HOLDOUT, SPATIAL, TEN_FOLD
from grazing_core.grassland.method.features import (
    MONTHLY_COLUMNS,
    PAPER_COLUMNS,
    PAPER_GROUPS,
    SEASONAL_COLUMNS,
    signal_of,
)


@dataclass(frozen=True)
class Kind:
    title: str
    columns: tuple[str, ...]


DEFAULT = "seasonal"
KINDS = {
    "seasonal": Kind("Seasonal blend", SEASONAL_COLUMNS + MONTHLY_COLUMNS),
    "rf": Kind("Random forest", PAPER_COLUMNS),
    "svm": Kind("Support vector machine", PAPER_COLUMNS),
    "cnn": Kind("1D-CNN", PAPER_COLUMNS),
}

# The paper's Table 4, in its order. Its fifth, "all", is the random forest of the comparison itself.
EXPERIMENTS = {
    group: tuple(name for name in PAPER_COLUMNS if signal_of(name) in PAPER_GROUPS[group])
    for group in ("radar", "bands", "indices", "terrain")
}
EXPERIMENT_TITLES = {
    "radar": "1: radar",
    "bands": "2: optical bands",
    "indices": "3: indices",
    "terrain": "4: terrain",
    "all": "5: all together",
}
PROTOCOLS = {SPATIAL: "Spatial blocks", HOLDOUT: "Random 80/20", TEN_FOLD: "Random 10-fold"}
