"""The shipped starter away from its clean case, through `detect`: `python -m benchmarks.season_elsewhere`."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from grazing_core import labels
from grazing_core.detection.method.observations import BANDS
from grazing_core.ids import KEY
from harness import cover_sets
from harness.cover_sets import CoverSet
from harness.season_faults import dutch_scores, held_out_dutch_grass, jrc_parcels
from harness.season_folds import cut_scores

HALF_YEAR = pd.Timedelta(days=182)


def altered(meadows: CoverSet) -> Iterator[tuple[str, CoverSet]]:
    """The starter's own training fields, so these show what a change does, and not its accuracy."""
    series, dates = meadows.series, meadows.series["date"]
    changed = {
        "as they are": series,
        "without 20 May to 20 July": series[~dates.dt.strftime("%m-%d").between("05-20", "07-20")],
        "with an offset of 0.1 left in": series.assign(**series[list(BANDS)] + 0.1),
        "shifted by half a year": series.assign(date=dates + HALF_YEAR),
    }
    for name, one in changed.items():
        yield name, replace(meadows, series=one)
    australia = meadows.truth.set_geometry(meadows.truth.to_crs(4326).translate(130, -83))
    yield (
        "and moved to Australia",
        replace(meadows, series=series.assign(date=dates + HALF_YEAR), truth=australia),
    )


def shares(one: CoverSet) -> dict[str, float]:
    verdicts, events = one.detected()
    found = {status: (verdicts["status"] == status).mean() for status in labels.STATUSES}
    return found | {
        "with a probability": verdicts["p_no_activity"].notna().mean(),
        "with a cut": len(events[events["event"] == labels.MOWING].drop_duplicates(KEY)) / len(verdicts),
    }


def lowland_cuts() -> pd.Series:
    """Without radar, so that the optical detector alone is scored. It learned from none of these."""
    parcels, recorded = jrc_parcels()
    found: dict[str, float] = {}
    for name, one in (("B04 and B08", parcels), ("NDVI alone", parcels.with_bands())):
        found |= {
            f"JRC, {name}: {key}": value for key, value in cut_scores(*one.detected(), recorded).items()
        }
    dutch = held_out_dutch_grass()
    for name, share in (("all dates", 1.0), ("half of the dates", 0.5)):
        events = replace(dutch, series=dutch.series.sample(frac=share, random_state=0)).detected()[1]
        found |= {f"Dutch, {name}: {key}": value for key, value in dutch_scores(dutch.series, events).items()}
    return pd.Series(found)


def main() -> None:
    cases = dict(altered(cover_sets.managed())) | {"Colorado steppe": cover_sets.steppe()}
    print(pd.DataFrame({name: shares(one) for name, one in cases.items()}).T.round(3).to_string(), flush=True)
    print(f"\nCuts on lowland grass\n{lowland_cuts().round(3).to_string()}")


if __name__ == "__main__":
    main()
