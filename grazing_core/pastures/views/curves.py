"""What the types' curves share on the page and on paper."""

import pandas as pd

_LONGEST_GAP = pd.Timedelta(days=100)
EXPLANATION = "The line is each type's median, and the shading holds 80% of its members."


def stretches(curve: pd.DataFrame) -> list[pd.DataFrame]:
    """Long gaps stay gaps."""
    return [part for _, part in curve.groupby((curve["date"].diff() > _LONGEST_GAP).cumsum())]


def axis_title(measure: str) -> str:
    return "Greenness (NDVI)" if measure == "NDVI" else f"{measure} (reflectance)"
