"""The paper's comparison: every method with both distances, for two to four clusters."""

from typing import Any

import numpy as np

from grazing_core.pastures.agreement import agreement, labels_by, silhouette
from grazing_core.pastures.clustering import Method
from grazing_core.pastures.distances import Distances

COUNTS = (2, 3, 4)
PAPER_METHODS = ("kmeans", "hierarchical", "kmedoids")
PAPER_DISTANCES = ("euclidean", "dtw")


def score(distances: Distances, method: Method, classes: np.ndarray) -> list[dict[str, Any]]:
    """A row for each k: the silhouette, and the agreement with the units' `classes` (-1 for none)."""
    return [
        {
            "method": method.name,
            "k": k,
            "silhouette": silhouette(distances.matrix, labels),
            **agreement(classes[distances.units], labels[distances.stand_in]),
        }
        for k, labels in zip(COUNTS, labels_by(distances, COUNTS, method))
    ]
