"""Trains the model that dates cuts from backscatter, on dutch-grass: `python -m models.train_backscatter`."""

from grazing_core.detection.method.backscatter import SHIPPED
from grazing_core.detection.method.passes import Passes
from grazing_core.detection.method.plain_cuts import PlainCuts
from grazing_core.detection.method.radar_training import fit_backscatter_model
from grazing_core.model_file import Origin
from harness.radar_gaps import SEASON, dutch_grass, observed
from harness.shared_data import DATA


def main() -> None:
    series, fields = dutch_grass(DATA, held_out=False)
    observations = observed(series, fields)
    labels = PlainCuts.of(observations)
    model = fit_backscatter_model(Passes.over(observations, series, SEASON), labels)
    model.save(SHIPPED, Origin(samples=len(observations)))
    print(f"Fitted to {len(observations):,} parcels with {len(labels.cuts):,} plain cuts. Wrote {SHIPPED}.")


if __name__ == "__main__":
    main()
