"""Chooses each field's result and reason from a list of cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from grazing_core.compliance.method.rules import date_words, day_words
from grazing_core.compliance.method.sightings import Period
from grazing_core.sentences import picked, worded


@dataclass(frozen=True)
class Case:
    """`reason` may name the rule's {period}, and each field's {window} or its {day}, the window's last.

    A Series has each field's own sentence.
    """

    applies: np.ndarray | pd.Series | bool
    result: str
    reason: str | pd.Series
    window: pd.DataFrame | None = None


def decide(cases: Sequence[Case], period: Period) -> pd.DataFrame:
    """`result` and `reason` for each field. The first case that applies decides."""
    count = len(period.seen)
    chosen = np.argmax([np.broadcast_to(case.applies, count) for case in cases], axis=0)
    reasons = [_reasons(case, chosen == number, period) for number, case in enumerate(cases)]
    results = pd.array([case.result for case in cases], "str")
    return pd.DataFrame({"result": results.take(chosen), "reason": picked(chosen, reasons)})


def _reasons(case: Case, here: np.ndarray, period: Period) -> str | pd.Series:
    """One sentence for all the fields `here`, or one for each."""
    reason, start = case.reason, period.seen.start.date()
    if not here.any():
        return ""
    if not isinstance(reason, str):
        return reason[here].fillna("")
    days = f"from {_span_words(start, period.first, period.last, 'to')}"
    if case.window is None:
        return reason.format(period=days)

    def words(earliest: float, latest: float) -> str:
        window = f"between {_span_words(start, earliest, latest, 'and')}"
        return reason.format(period=days, window=window, day=date_words(start + timedelta(latest)))

    return worded(case.window.loc[here, ["earliest", "latest"]], words)


def _span_words(start: date, first_day: float, last_day: float, link: str) -> str:
    """Such as "12 and 17 June 2024", for two days since `start`."""
    first, last = start + timedelta(first_day), start + timedelta(last_day)
    if first.year != last.year:
        return f"{date_words(first)} {link} {date_words(last)}"
    return f"{first.day if first.month == last.month else day_words(first)} {link} {date_words(last)}"
