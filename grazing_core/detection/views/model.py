"""Figures of how well a model does."""

from collections.abc import Callable

import pandas as pd
import plotly.graph_objects as go

from grazing_core import labels
from grazing_core.evaluation.calibration import reliability
from grazing_core.ui.views import palette
from grazing_core.ui.views.figures import style

# The paper's own headings, with the classes spelled out.
METRIC_NAMES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "precision_grazed": "Precision, grazed",
    "precision_no_activity": "Precision, not grazed",
    "recall_grazed": "Recall, grazed",
    "recall_no_activity": "Recall, not grazed",
}
_PATTERNS = ("", "/", ".", "x", "-")
_GUIDE = {"color": palette.GREY, "dash": "dot", "width": 1}


def fold_figure(metrics: pd.DataFrame, name_of: Callable[[str], str], height: int) -> go.Figure:
    """Each model's `auc` on each `fold`, as bars that rise from the level of chance."""
    figure = go.Figure()
    by_model = metrics.drop_duplicates(["model", "fold"]).groupby("model", sort=False)
    for number, (kind, rows) in enumerate(by_model):
        figure.add_bar(
            x=rows["fold"],
            y=rows["auc"] - 0.5,
            base=0.5,
            customdata=rows[["auc", "labels"]],
            hovertemplate="AUC %{customdata[0]:.2f} on %{customdata[1]:,} labels",
            name=name_of(kind),
            # Colours stand for the folds, on the map beside this.
            marker={
                "color": palette.GREY,
                "pattern": {"shape": _PATTERNS[number % len(_PATTERNS)], "fillmode": "overlay"},
            },
        )
    figure.add_hline(0.5, line=_GUIDE)
    figure.update_xaxes(title="Held-out fold", type="category")
    lowest = min(0.5, metrics["auc"].min()) - 0.02
    figure.update_yaxes(title="AUC (0.5 is chance, 1 is perfect)", range=[lowest, 1])
    return style(figure.update_layout(showlegend=True), height)


def calibration_figure(finds: pd.Series, risk: pd.Series, weights: pd.Series | None, find: str) -> go.Figure:
    """Larger dots stand for more field-seasons."""
    bins = reliability(finds, risk, weights=weights)
    figure = go.Figure()
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", line=_GUIDE, name="Perfect", hoverinfo="skip")
    figure.add_scatter(
        x=bins["predicted"],
        y=bins["observed"],
        customdata=bins["count"],
        mode="markers",
        marker={"color": palette.BLUE, "size": 6 + 22 * (bins["count"] / bins["count"].max()) ** 0.5},
        name="The model (larger dots hold more fields)",
        hovertemplate="Said %{x:.0%}, was %{y:.0%}, in %{customdata:,} field-seasons<extra></extra>",
    )
    figure.update_xaxes(
        title=f"Probability of '{find}' that the model gave", tickformat=".0%", range=[-0.05, 1.03]
    )
    figure.update_yaxes(title=f"Share labelled '{find}'", tickformat=".0%", range=[-0.08, 1.08])
    return style(figure, 320)


def spread_figure(scores: pd.DataFrame) -> go.Figure:
    """The middle half of `p_no_activity` for each `label`, with whiskers from 5% to 95%."""
    figure = go.Figure()
    for label in labels.LABELS:
        values = scores.loc[scores["label"] == label, "p_no_activity"]
        levels = {"lowerfence": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "upperfence": 0.95}
        figure.add_box(
            y=[f"{label} ({len(values):,})"],
            orientation="h",
            marker_color=palette.LABEL[label],
            name=label,
            hoverinfo="x",
            **{part: [values.quantile(level)] for part, level in levels.items()},
        )
    figure.update_xaxes(
        title="Probability of 'no activity' that the model gave", tickformat=".0%", rangemode="tozero"
    )
    figure.update_yaxes(title="Label (field-seasons)")
    return style(figure.update_layout(showlegend=False), 340)


def learning_figure(curves: pd.DataFrame, final: pd.Series) -> go.Figure:
    """Loss by `epoch` for each `fold`. The rows marked `final`, of the fit to all labels, are drawn bold."""
    figure = go.Figure()
    losses = {
        "training_loss": ("Fields that a member learns from", palette.BLUE),
        "held_out_loss": ("Sites kept from that member", palette.ORANGE),
    }
    for column, (name, colour) in losses.items():
        fits = curves.assign(final=final).dropna(subset=column).groupby(["final", "fold"])
        for position, ((is_final, _), rows) in enumerate(fits):
            figure.add_scatter(
                x=rows["epoch"],
                y=rows[column],
                mode="lines" if len(rows) > 1 else "markers",
                line={"color": colour, "width": 3 if is_final else 1},
                name=name,
                legendgroup=name,
                showlegend=position == fits.ngroups - 1,
                hovertemplate="Epoch %{x}: %{y:.3f}<extra></extra>",
            )
    figure.update_xaxes(title="Passes over the labels (epochs)")
    return style(figure.update_yaxes(title="Cross-entropy (nats)"), 320)
