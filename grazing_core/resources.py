"""Files that ship beside the code: inside the package in a wheel, above it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

IN_CHECKOUT = not (_PACKAGE / "shipped").is_dir()
ROOT = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "shipped"
APP = ROOT / "app.py"
DATA = ROOT / "data"
MODELS = ROOT / "models"
