"""Importing this does, once, what every process that is forked from here would otherwise do anew."""

import gc
import pkgutil
from importlib import import_module

import grazing_core

MODULES = [
    "pytest",
    "dask.array",
    "distributed",
    "exactextract",
    "h5py",
    "netCDF4",
    "numba.typed",
    "pyarrow.dataset",
    "pyogrio",
    "rioxarray",
    "torch._dynamo",
    "grazing_core.cli",
    "grazing_core.detection.method.ensemble.model",
    "grazing_core.grassland.method.fitting",
]

gc.disable()
found = (module.name for module in pkgutil.walk_packages(grazing_core.__path__, "grazing_core."))
for name in (*MODULES, *(name for name in found if ".workflow" in name)):
    import_module(name)
import_module("numba.core.registry").cpu_target.target_context.refresh()
import_module("grazing_core.sources.encodings").encoding_of("Süd".encode())
import_module("grazing_core.resources").code_version()
# A child's search for garbage would copy all the memory that it shares with this process.
gc.freeze()
gc.enable()
