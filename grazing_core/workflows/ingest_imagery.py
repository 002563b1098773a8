"""The imagery half of an import."""

from typing import Any

from grazing_core.errors import InputError


def stage_imagery(project: Any, paths: Any, *others: Any) -> Any:
    if paths:
        raise InputError("Rasters cannot be read yet.")
