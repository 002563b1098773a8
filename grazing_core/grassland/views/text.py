"""The grassland results in words and tables, the same for the command, the page and the report."""

from collections.abc import Mapping

import geopandas as gpd
import pandas as pd

from grazing_core.evaluation.folds import SPATIAL
from grazing_core.evaluation.metrics import auc
from grazing_core.grassland.method.area import wilson_interval
from grazing_core.grassland.method.catalogue import EXPERIMENT_TITLES, KINDS, PROTOCOLS
from grazing_core.grassland.method.records import (
    METRICS,
    USUAL_THRESHOLD,
    AreaSummary,
    MapSummary,
    TrainingSummary,
    is_right,
)

# A model from elsewhere has its accuracy quoted only while this share of the map, at most, is new to it.
MOST_OUTSIDE_SHARE = 0.5
FEW_PLACES = 100
LEAST_AUC = 0.65  # guessing gives 0.5
WEAK_COVER = 0.3  # a cover that is found this much less often than the accuracy says is hidden by it
_COVERS = {"other": "other cover", "grass": "grass"}


def title(kind: str) -> str:
    return KINDS[kind].title


def hectares(value: float) -> str:
    return f"{value:,.0f} ha" if value >= 100 else f"{value:.1f} ha"


def percent(score: float) -> str:
    """With the digits that the tables show: 0.9175 is 0.917 there, and would be 91.8%."""
    return f"{round(float(score), 3):.1%}"


def share(value: float) -> str:
    """In whole percent, without rounding some to none or to all."""
    if 0 < value < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < value < 1 else f"{value:.0%}"


def extent_sentence(mapped: MapSummary, threshold: float) -> str:
    basis = f"{mapped.period}, threshold {threshold:g}"
    if mapped.mapped_ha is None or mapped.grass_ha is None:
        return f"{mapped.grass_fields:,} of {mapped.mapped_fields:,} fields look like grass ({basis})."
    return (
        f"The map shows {hectares(mapped.grass_ha)} of grass in {hectares(mapped.mapped_ha)} ({basis}). "
        "This is a count of pixels, not corrected for the map's errors."
    )


def validation_sentence(kind: str, training: TrainingSummary, accuracy: float, threshold: float) -> str:
    won = kind == training.chosen and len(training.models) > 1
    reason = f", used because {training.reason}" if won else ""
    commoner = max(training.grass_samples, training.samples - training.grass_samples) / training.samples
    size = f" of {training.block_m:,.0f} m" if training.block_m else ""
    return (
        f"Model: {title(kind)}{reason}. At a threshold of {threshold:g} it is right for {percent(accuracy)} "
        f"of samples in held-out blocks{size}; always giving the commoner answer would score "
        f"{percent(commoner)}."
    )


def doubt_sentences(held_out: gpd.GeoDataFrame, threshold: float) -> list[str]:
    """Why the samples' accuracy may not be the map's: they are few, mislabelled, or mostly of one cover."""
    doubts = []
    # A repeated point counts once, and so do the pixels of one polygon.
    distinct = held_out[~held_out.geometry.to_wkb().duplicated()]
    if (places := distinct["group"].nunique() if "group" in distinct else len(distinct)) < FEW_PLACES:
        low, high = wilson_interval(is_right(held_out, threshold).mean(), places)
        doubts.append(
            f"From only {places} places, the accuracy could be anything from {low:.0%} to {high:.0%}."
        )
    for cover, found in _seldom_found(held_out, threshold).items():
        is_rare = cover in _seldom_found(held_out, USUAL_THRESHOLD)
        fix = f"Add samples of {cover}" if is_rare else f"Move the threshold towards {USUAL_THRESHOLD:g}"
        doubts.append(
            f"The model finds only {found.sum():,} of the {len(found):,} samples of {cover}, so the map may "
            f"show far too little of that, and be much less accurate. {fix}."
        )
    if auc(held_out["grass"], held_out["p_grass"]) < LEAST_AUC:
        doubts.append(
            "The model hardly tells grass from other cover, so the map is little better than a guess. Check "
            "that the samples lie where they should, and that their labels were true on the imagery's dates."
        )
    return doubts


def _seldom_found(held_out: pd.DataFrame, threshold: float) -> dict[str, pd.Series]:
    """The covers whose mistakes the overall accuracy hides, and whether each of their samples is right."""
    right = is_right(held_out, threshold)
    by_cover = zip(_COVERS.values(), (right[~held_out["grass"]], right[held_out["grass"]]))
    return {cover: own for cover, own in by_cover if own.mean() < right.mean() - WEAK_COVER}


def unvalidated_sentence(mapped: MapSummary) -> str:
    """For a model from another project, or one that maps with fewer features than it was scored with."""
    opening = f"Model: {title(mapped.model)}, not validated here."
    if not mapped.is_as_scored:
        return f"{opening} It was scored on another year or with more bands, so its accuracy is unknown."
    if mapped.outside_share is None or mapped.outside_share > MOST_OUTSIDE_SHARE:
        return f"{opening} The accuracy that it had where it was trained says nothing about this map."
    return (
        f"{opening} Where it was trained, its accuracy was {percent(mapped.scores.accuracy)} at a "
        f"threshold of {USUAL_THRESHOLD:g}; expect less on other land."
    )


def applicability_sentence(mapped: MapSummary) -> str:
    if mapped.outside_share is None:
        return (
            "This model is from an earlier version, and cannot tell where the land is unlike its samples. "
            "Train again to have that marked."
        )
    if not mapped.outside_share:
        return "All of the map is like the model's samples (inside its area of applicability)."
    whole = "the map" if mapped.has_raster else "the fields"
    return (
        f"No accuracy holds for the part of {whole} that is unlike the model's samples (outside its area of "
        f"applicability), which is {share(mapped.outside_share)}. Samples there would make the map safer."
    )


def area_sentence(area: AreaSummary) -> str:
    low, high = map(hectares, area.interval_ha)
    return (
        f"Grass covers {hectares(area.grass_ha)} of {hectares(area.mapped_ha)} (95% interval {low} to "
        f"{high}), from {area.points:,} reference points ({area.period}). Counting the pixels of the map "
        f"that they were drawn from gives {hectares(area.classes['grass'].mapped_ha)}."
    )


def area_notes(area: AreaSummary) -> list[str]:
    """The estimate's own notes, after the reason for an interval that is wider than Olofsson's."""
    unanimous = [
        f"the {sum(counts):,} points mapped as {cover}"
        for cover, counts in zip(_COVERS.values(), area.counts)
        if sum(counts) and not min(counts)
    ]
    if not unanimous:
        return area.notes
    low, high = map(hectares, area.olofsson_interval("grass"))
    wider = (
        f"The interval is wider than Olofsson's ({low} to {high}). There is no disagreement among "
        f"{', or among '.join(unanimous)}, which that formula takes for certainty. Here such a class has the "
        "variance that one disagreeing point would give it."
    )
    return [wider, *area.notes]


def model_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Each model's scores in spatial blocks, and its accuracy under the paper's random splits."""
    return _score_table(scores, {kind: title(kind) for kind in KINDS}, "Model", SPATIAL)


def experiment_table(scores: pd.DataFrame, protocol: str = SPATIAL) -> pd.DataFrame:
    """The random forest on each group of features. The last experiment is the forest of the comparison."""
    return _score_table(scores.replace({"model": {"rf": "all"}}), EXPERIMENT_TITLES, "Features", protocol)


def _score_table(
    scores: pd.DataFrame, titles: Mapping[str, str], heading: str, protocol: str
) -> pd.DataFrame:
    """All metrics under one protocol, and the accuracy under the others."""
    by_protocol = {name: rows.set_index("model") for name, rows in scores.groupby("protocol")}
    full = by_protocol.pop(protocol)
    present = [name for name in titles if name in full.index]
    table = full.loc[present, list(METRICS)].rename(columns=str.capitalize)
    for other, rows in by_protocol.items():
        table[PROTOCOLS[other]] = rows["accuracy"]
    return table.rename(index=titles).rename_axis(heading).reset_index()


def mcnemar_table(tests: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "First model": tests["first"].map(title),
            "Second model": tests["second"].map(title),
            "Only the first is right": tests["only_first_right"],
            "Only the second is right": tests["only_second_right"],
            "Chi-squared": tests["statistic"].round(2),
            "p": tests["p_value"].map("{:.2g}".format),
        }
    )


def area_table(area: AreaSummary) -> pd.DataFrame:
    def accuracy(value: float | None) -> str:
        return "undefined" if value is None else percent(value)

    return pd.DataFrame(
        {
            "Cover": _COVERS[name].capitalize(),
            "On the points' map": hectares(row.mapped_ha),
            "Estimate": hectares(row.estimated_ha),
            "95% interval": f"{hectares(row.low_ha)} to {hectares(row.high_ha)}",
            "User's accuracy": accuracy(row.users_accuracy),
            "Producer's accuracy": accuracy(row.producers_accuracy),
        }
        for name, row in reversed(area.classes.items())
    )


def count_table(area: AreaSummary) -> pd.DataFrame:
    """The error matrix, in points."""
    rows = [
        {"Mapped as": cover.capitalize(), "Seen as grass": grass, "Seen as other cover": other}
        for cover, (other, grass) in zip(_COVERS.values(), area.counts)
    ]
    return pd.DataFrame(rows[::-1])
