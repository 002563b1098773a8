"""Grazing Monitor: answers about grassland from Sentinel imagery.

Each verb takes a project folder and returns a `Result`. `__init__.pyi` lists the public names.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
