"""The fused CNN-LSTM ensemble against ten plain members run one after another.

Both sides start from the same raw 45-pixel frames (12 bands, 25 dates) and field masks, so masking,
standardising and augmentation are timed too. With a GPU, its results are checked against the CPU's and
timed; `--whole-recipe` runs the paper's 300 epochs there and on the CPU instead of scaling a few.
"""

import argparse
import copy
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from benchmarks.ensemble_plain import plain_members, random_field, whole_frames
from benchmarks.measuring import best_of, timed
from grazing_core.detection.ensemble.augmentation import augment
from grazing_core.detection.ensemble.batches import Collator, Scaling
from grazing_core.detection.ensemble.devices import CPU, choose_device, full_precision
from grazing_core.detection.ensemble.network import Architecture, FusedEnsemble
from grazing_core.detection.ensemble.training import Fitted, Recipe, fit
from grazing_core.detection.ensemble.voting import step_probabilities
from grazing_core.imagery.chips import CHIP_SIZE, Sample, cut_chips

ARCHITECTURE = Architecture(bands=12, chip_size=CHIP_SIZE)
DATES = 25
PAPER_FIELDS = 347
RawField = tuple[np.ndarray, np.ndarray]


def raw_fields(count: int, fill_frame: bool = False) -> list[RawField]:
    rng = np.random.default_rng(0)
    shape = DATES, CHIP_SIZE, CHIP_SIZE, ARCHITECTURE.bands
    areas = np.full(count, 200) if fill_frame else rng.permutation(np.linspace(0.5, 5, count))
    return [(rng.random(shape, dtype=np.float32), random_field(area, rng)) for area in areas]


def samples_of(fields: list[RawField]) -> list[Sample]:
    return [cut_chips(values, inside) for values, inside in fields]


def labels_of(fields: list[RawField]) -> np.ndarray:
    return np.arange(len(fields)) % 2 == 0


def untrained(fields: list[RawField]) -> Fitted:
    return Fitted(FusedEnsemble(ARCHITECTURE), Scaling.fit(samples_of(fields)))


def compare_inference(name: str, fields: list[RawField]) -> None:
    fitted = untrained(fields)
    members = plain_members(fitted.network)

    @torch.inference_mode()
    def plain() -> np.ndarray:
        # One field a call is the plain members' quickest batch size on a CPU.
        frames = ([whole_frames(chip, fitted.scaling, CHIP_SIZE)] for (chip,) in samples_of(fields))
        return torch.cat([torch.stack([m(one) for m in members], dim=1) for one in frames]).sigmoid().numpy()

    plain_seconds, expected = best_of(3, plain)
    seconds, found = best_of(3, lambda: step_probabilities(fitted, samples_of(fields), CPU))
    np.testing.assert_allclose(found, expected, atol=1e-5)
    print_row(name, plain_seconds / len(fields), seconds / len(fields))


def train_plain(fields: list[RawField], recipe: Recipe) -> float:
    """The last epoch's loss. Batches are prepared once for all members, which favours this side."""
    samples, rng = samples_of(fields), np.random.default_rng(0)
    scaling, targets = Scaling.fit(samples), torch.tensor(labels_of(fields), dtype=torch.float32)
    members = plain_members(FusedEnsemble(ARCHITECTURE))
    optimisers = [torch.optim.Adam(member.parameters(), lr=recipe.learning_rate) for member in members]
    for _ in range(recipe.epochs):
        losses = []
        for rows in rng.permutation(len(samples)).reshape(-1, recipe.batch_size):
            frames = [
                whole_frames(augment(samples[i], CHIP_SIZE, True, rng), scaling, CHIP_SIZE) for i in rows
            ]
            for member, optimiser in zip(members, optimisers):
                loss = functional.binary_cross_entropy_with_logits(member(frames)[:, -1], targets[rows])
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                losses.append(loss.item())
    return float(np.mean(losses))


def train_fused(fields: list[RawField], epochs: int, device: torch.device) -> float:
    recipe = replace(Recipe(), epochs=epochs)
    fitted = fit(samples_of(fields), labels_of(fields), ARCHITECTURE, recipe, device=device)
    return fitted.curve[-1].training_loss


def compare_training(fields: list[RawField], epochs: int = 2) -> None:
    plain_seconds, expected = best_of(2, lambda: train_plain(fields, replace(Recipe(), epochs=epochs)))
    seconds, found = best_of(2, lambda: train_fused(fields, epochs, CPU))
    np.testing.assert_allclose(found, expected, rtol=1e-3)
    print_row("training, 0.5-5 ha", plain_seconds / len(fields) / epochs, seconds / len(fields) / epochs)


def print_row(name: str, plain_seconds: float, seconds: float) -> None:
    print(f"{name:<30}{plain_seconds * 1e3:>10.1f}{seconds * 1e3:>10.2f}{plain_seconds / seconds:>9.1f}x")


def time_recipe(fields: list[RawField], device: torch.device, epochs: int) -> None:
    seconds, _ = timed(lambda: train_fused(fields, epochs, device))
    whole = Recipe().epochs
    scaled = "" if epochs == whole else f" (scaled from {epochs} epochs)"
    print(f"{device}: the paper's recipe takes {seconds / epochs * whole / 60:.1f} minutes{scaled}")


def gpu_differences(fields: list[RawField], device: torch.device) -> tuple[float, float]:
    """How far the outputs, and the worst gradient, lie from the CPU's, relative to their size."""
    fitted, results = untrained(fields), []
    chips = [
        augment(sample, CHIP_SIZE, True, np.random.default_rng(i))
        for i, sample in enumerate(samples_of(fields))
    ]
    for place in (CPU, device):
        network = copy.deepcopy(fitted.network).to(place)
        with full_precision(place):
            logits = network(Collator(ARCHITECTURE, fitted.scaling, place)(chips))
            gradients = torch.autograd.grad(logits.square().sum(), list(network.parameters()))
        results.append([tensor.detach().cpu() for tensor in (logits, *gradients)])
    output, *gradient = (float((found - cpu).norm() / cpu.norm()) for cpu, found in zip(*results))
    return output, max(gradient)


def check_gpu(fields: list[RawField], device: torch.device) -> None:
    output, gradient = gpu_differences(fields, device)
    print(f"{device}: differs from the CPU by {output:.0e} in outputs, {gradient:.0e} in gradients")
    np.testing.assert_array_less([output, gradient], 1e-3)


def time_gpu_inference(fields: list[RawField], device: torch.device) -> None:
    fitted, samples = untrained(fields), samples_of(fields)
    from_chips, _ = best_of(3, lambda: step_probabilities(fitted, samples, device))
    cutting, _ = best_of(3, lambda: samples_of(fields))
    print(
        f"{device}: inference takes {from_chips / len(fields) * 1e3:.3f} ms a field from chips in memory;"
        f" cutting them takes the CPU another {cutting / len(fields) * 1e3:.3f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whole-recipe", action="store_true")
    whole_recipe = parser.parse_args().whole_recipe
    print(f"{f'ms a field, {torch.get_num_threads()} threads':<30}{'plain':>10}{'fused':>10}{'gain':>10}")
    compare_inference("inference, 0.5-5 ha", raw_fields(48))
    compare_inference("inference, frame filled", raw_fields(16, fill_frame=True))
    compare_training(raw_fields(30))
    fields, device = raw_fields(PAPER_FIELDS), choose_device(CHIP_SIZE)
    if device != CPU:
        check_gpu(fields[:10], device)
        time_gpu_inference(fields * 3, device)
    time_recipe(fields, device, Recipe().epochs if whole_recipe else 3)


if __name__ == "__main__":
    main()
