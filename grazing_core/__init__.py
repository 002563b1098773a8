"""Grazing Monitor: answers about grassland from Sentinel imagery.

Each verb takes a project folder and returns a `Result`. Names load on first use, so importing is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grazing_core.errors import InputError as InputError
    from grazing_core.execution import cluster as cluster
    from grazing_core.pastures.dtw import dtw_matrix as dtw_matrix
    from grazing_core.result import Result as Result
    from grazing_core.workflows.demo.verb import create_demo as create_demo
    from grazing_core.workflows.detect.verb import detect as detect
    from grazing_core.workflows.export import export as export
    from grazing_core.workflows.export import table as table
    from grazing_core.workflows.fetch.check import check_catalogue as check_catalogue
    from grazing_core.workflows.fetch.coverage import coverage as coverage
    from grazing_core.workflows.fetch.verb import fetch as fetch
    from grazing_core.workflows.grassland.area import estimate_grass_area as estimate_grass_area
    from grazing_core.workflows.grassland.verb import map_grassland as map_grassland
    from grazing_core.workflows.ingest.verbs import import_data as import_data
    from grazing_core.workflows.ingest.verbs import init as init
    from grazing_core.workflows.ingest.verbs import label as label
    from grazing_core.workflows.inspection.outcomes_sheet import outcomes as outcomes
    from grazing_core.workflows.inspection.plan import plan as plan
    from grazing_core.workflows.inspection.plan_archive import plans as plans
    from grazing_core.workflows.inspection.review import review as review
    from grazing_core.workflows.inspection.simulate import simulate as simulate
    from grazing_core.workflows.pastures.verb import cluster_pastures as cluster_pastures
    from grazing_core.workflows.repair import repair as repair
    from grazing_core.workflows.report import report as report
    from grazing_core.workflows.train.verb import train as train

__version__ = "0.1.0"

_HOMES = {
    "InputError": "errors",
    "Result": "result",
    "check_catalogue": "workflows.fetch.check",
    "cluster": "execution",
    "cluster_pastures": "workflows.pastures.verb",
    "coverage": "workflows.fetch.coverage",
    "create_demo": "workflows.demo.verb",
    "detect": "workflows.detect.verb",
    "dtw_matrix": "pastures.dtw",
    "estimate_grass_area": "workflows.grassland.area",
    "export": "workflows.export",
    "fetch": "workflows.fetch.verb",
    "import_data": "workflows.ingest.verbs",
    "init": "workflows.ingest.verbs",
    "label": "workflows.ingest.verbs",
    "map_grassland": "workflows.grassland.verb",
    "outcomes": "workflows.inspection.outcomes_sheet",
    "plan": "workflows.inspection.plan",
    "plans": "workflows.inspection.plan_archive",
    "repair": "workflows.repair",
    "report": "workflows.report",
    "review": "workflows.inspection.review",
    "simulate": "workflows.inspection.simulate",
    "table": "workflows.export",
    "train": "workflows.train.verb",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
