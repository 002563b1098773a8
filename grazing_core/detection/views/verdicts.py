"""Verdicts in the user's words, and counted over the seasons."""

from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd

from grazing_core import labels
from grazing_core.labels import Find
from grazing_core.ui.views import palette
from grazing_core.wording import counted

# Each field's class, and each class's colour.
Colouring = tuple[pd.Series, dict[str, str]]

_CHANCES = {"p_no_activity": labels.NO_ACTIVITY, "p_grazed": labels.GRAZED, "p_mown": labels.MOWN}


def status_names(find: Find) -> dict[str, str]:
    """Each status with its meaning, which depends on what the verdicts look for."""
    found, fine = ("looks ungrazed", "grazed") if find == Find.NOT_GRAZED else ("no activity seen", "in use")
    return {
        labels.SUSPECT: f"Suspect: {found}",
        labels.NOT_GRASSLAND: "Not grassland",
        labels.UNCERTAIN: "Uncertain",
        labels.NOT_ASSESSABLE: "Not assessable",
        labels.OK: f"OK: {fine}",
        labels.NO_VERDICT: "No verdict yet",
        labels.NO_DATA: "No data for this season",
    }


def uncounted_sentence(without_data: int) -> str:
    """What reconciles a season's totals with its export. Empty if they are the same."""
    if not without_data:
        return ""
    return (
        f"Not counted: {counted(without_data, 'field')} without data for this season. The export lists such "
        f"fields as {labels.NOT_ASSESSABLE}, with the reason “{labels.NO_DATA}”"
    )


def chances_words(verdict: pd.Series) -> str:
    """Only those that the model gave. Empty if none."""
    given = verdict.dropna()
    return ", ".join(f"{name} {chance_percent(given[key])}" for key, name in _CHANCES.items() if key in given)


def chances_sentence(verdict: pd.Series) -> str:
    return f"The model's chances: {words}." if (words := chances_words(verdict)) else ""


def chance_percent(chance: float) -> str:
    """No model is sure."""
    if chance < 0.01:
        return "under 1%"
    return "over 99%" if chance > 0.99 else f"{chance:.0%}"


def _by_verdict(table: pd.DataFrame, names: Mapping[str, str]) -> Colouring:
    colours = {**palette.STATUS, labels.NO_VERDICT: palette.SKY, labels.NO_DATA: palette.LIGHT_GREY}
    return table["status"].map(names), {names[status]: colour for status, colour in colours.items()}


def _by_steps(
    column: str, steps: Mapping[str, tuple[float, str]], table: pd.DataFrame, _: object
) -> Colouring:
    """`steps` gives each class its lowest value and its colour."""
    lowest = [low for low, _ in steps.values()]
    has_verdict = table["status"].isin([labels.OK, labels.UNCERTAIN, labels.SUSPECT])
    values = table[column].where(has_verdict).astype("float64")
    classes = pd.cut(values, [*lowest, float("inf")], right=False, labels=list(steps))
    return classes.cat.add_categories("Not known").fillna("Not known"), {
        **{name: step[1] for name, step in steps.items()},
        "Not known": palette.GREY,
    }


_GRAZING = {
    "Under 35%": (0, palette.ORANGE),
    "35 to 65%": (0.35, palette.YELLOW),
    "Over 65%": (0.65, palette.BLUE),
}
_RISK = {
    "Riskiest 5%": (0, palette.VERMILION),
    "Next 20%": (0.05, palette.YELLOW),
    "The rest": (0.25, palette.BLUE),
}
_CUTS = {
    "No cut seen": (0, palette.YELLOW),
    "1 cut": (1, palette.SKY),
    "2 cuts": (2, palette.BLUE),
    "3 or more": (3, palette.PURPLE),
}
COLOURINGS: dict[str, Callable[[pd.DataFrame, Mapping[str, str]], Colouring]] = {
    "Verdict": _by_verdict,
    "Risk": partial(_by_steps, "riskier_share", _RISK),
    "Chance of grazing": partial(_by_steps, "p_grazed", _GRAZING),
    "Cuts": partial(_by_steps, "cuts", _CUTS),
}


def season_bars(counts: pd.DataFrame, names: Mapping[str, str]) -> str:
    """A stacked bar for each row of `counts`, which has a column for each status.

    In HTML, so that the first page need not wait for the charting library.
    """
    counts = counts.reindex(columns=list(palette.STATUS), fill_value=0)
    rows = []
    for season, own in counts.iterrows():
        parts = "".join(
            f'<i style="flex:{own[status]};background:{colour}" title="{names[status]}: {own[status]:,}"></i>'
            for status, colour in palette.STATUS.items()
        )
        rows.append(f"<span>{season}</span><div>{parts}</div><span>{own[labels.SUSPECT]:,} suspect</span>")
    return f'<div class="seasons">{"".join(rows)}</div>'
