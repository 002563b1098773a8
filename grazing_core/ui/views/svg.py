"""What printed drawings share. SVG prints sharply and needs no script."""

from collections.abc import Iterable

import numpy as np
from markupsafe import Markup, escape

WIDTH = 680


def picture(parts: Iterable[str], height: int, label: str) -> str:
    """`parts` and `label` are markup, so they must hold none of a user's words."""
    return Markup(
        f'<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{label}">{"".join(parts)}</svg>'
    )


def value_axis(title: str, ticks: np.ndarray, heights: np.ndarray, left: int) -> list[str]:
    """The title, and a number and a line across the drawing for each tick."""
    place = f"translate(11 {heights.mean():.0f}) rotate(-90)"
    parts = [f'<text transform="{place}" text-anchor="middle">{escape(title)}</text>']
    for tick, y in zip(ticks, heights):
        parts.append(f'<path d="M{left} {y:.0f}H{WIDTH}" stroke="#e4e4e4"/>')
        parts.append(f'<text x="{left - 5}" y="{y + 4:.0f}" text-anchor="end">{round(tick, 2):g}</text>')
    return parts


def labels_below(words: Iterable[str], places: Iterable[float], bottom: int) -> list[str]:
    return [
        f'<text x="{x:.0f}" y="{bottom + 16}" text-anchor="middle">{escape(word)}</text>'
        for word, x in zip(words, places)
    ]


def points(x: Iterable[float], y: Iterable[float]) -> str:
    return " ".join(f"{across:.1f},{down:.1f}" for across, down in zip(x, y))
