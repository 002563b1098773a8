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
    from grazing_core.workflows.demo import create_demo as create_demo
    from grazing_core.workflows.detect import detect as detect
    from grazing_core.workflows.export import export as export
    from grazing_core.workflows.export import table as table
    from grazing_core.workflows.fetch import fetch as fetch
    from grazing_core.workflows.fetch_check import check_catalogue as check_catalogue
    from grazing_core.workflows.fetch_coverage import coverage as coverage
    from grazing_core.workflows.grassland import map_grassland as map_grassland
    from grazing_core.workflows.grassland_area import estimate_grass_area as estimate_grass_area
    from grazing_core.workflows.ingest import import_data as import_data
    from grazing_core.workflows.ingest import init as init
    from grazing_core.workflows.ingest import label as label
    from grazing_core.workflows.outcomes_sheet import outcomes as outcomes
    from grazing_core.workflows.pastures import cluster_pastures as cluster_pastures
    from grazing_core.workflows.plan import plan as plan
    from grazing_core.workflows.plan_archive import plans as plans
    from grazing_core.workflows.repair import repair as repair
    from grazing_core.workflows.report import report as report
    from grazing_core.workflows.review import review as review
    from grazing_core.workflows.simulate import simulate as simulate
    from grazing_core.workflows.train import train as train

__version__ = "0.1.0"

_HOMES = {
    "InputError": "errors",
    "Result": "result",
    "check_catalogue": "workflows.fetch_check",
    "cluster": "execution",
    "cluster_pastures": "workflows.pastures",
    "coverage": "workflows.fetch_coverage",
    "create_demo": "workflows.demo",
    "detect": "workflows.detect",
    "dtw_matrix": "pastures.dtw",
    "estimate_grass_area": "workflows.grassland_area",
    "export": "workflows.export",
    "fetch": "workflows.fetch",
    "import_data": "workflows.ingest",
    "init": "workflows.ingest",
    "label": "workflows.ingest",
    "map_grassland": "workflows.grassland",
    "outcomes": "workflows.outcomes_sheet",
    "plan": "workflows.plan",
    "plans": "workflows.plan_archive",
    "repair": "workflows.repair",
    "report": "workflows.report",
    "review": "workflows.review",
    "simulate": "workflows.simulate",
    "table": "workflows.export",
    "train": "workflows.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
