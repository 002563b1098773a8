from pathlib import Path

import grazing_core as grazing
from grazing_core.project.folder import Project

EXAMPLES = Path(__file__).resolve().parents[2] / "data" / "examples"


def test_the_examples_import_without_a_rejected_row(tmp_path):
    results = [
        grazing.init(tmp_path, EXAMPLES / "simulated_fields.geojson", simulated=True),
        grazing.import_data(tmp_path, EXAMPLES / "simulated_series.csv"),
        *(grazing.label(tmp_path, EXAMPLES / f"simulated_{name}.csv") for name in ("labels", "events")),
    ]
    assert not any(result["rejected"] or result["unmatched_ids"] for result in results)
    project = Project.open(tmp_path)
    assert (project.simulated, len(project.fields()), len(project.labels())) == (True, 40, 40)
