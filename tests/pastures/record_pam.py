"""Records scikit-learn-extra's PAM on made-up points, as `pam_medoids.json`.

That package does not import under NumPy 2, so this runs in an environment of its own:

    python -m venv numpy1
    numpy1/bin/pip install "numpy<2" "scikit-learn<1.6" scikit-learn-extra==0.3.0 setuptools
    numpy1/bin/python tests/pastures/record_pam.py
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn_extra.cluster import KMedoids


def main():
    cases = []
    for seed, (count, groups, spread) in enumerate([(40, 3, 60), (70, 4, 250), (90, 1, 300), (120, 6, 150)]):
        rng = np.random.default_rng(seed)
        centres = rng.uniform(0, 1000, (groups, 3))
        points = rng.normal(centres[rng.integers(groups, size=count)], spread).round().astype(int)
        results = {}
        for k in (2, 3, 4, 6):
            pam = KMedoids(k, metric="precomputed", method="pam", init="build").fit(cdist(points, points))
            results[k] = sorted(pam.medoid_indices_.tolist())
        cases.append({"points": points.tolist(), "medoids": results})
    versions = {name: version(name) for name in ("scikit-learn-extra", "numpy")}
    Path(__file__).with_name("pam_medoids.json").write_text(json.dumps({**versions, "cases": cases}) + "\n")


if __name__ == "__main__":
    main()
