"""The fused CNN-LSTM ensemble against ten plain members run one after another.

Both sides start from the same raw 45-pixel frames (12 bands, 25 dates) and field masks, so masking,
standardising and augmentation are timed too. Probabilities must agree to 1e-5, and training losses to a
thousandth. With a GPU, its results are checked against the CPU's and timed. The paper's recipe is timed on
the GPU, or else on the CPU: `--whole-recipe` runs its 300 epochs instead of scaling a few.
"""

import argparse
from dataclasses import replace

import numpy as np
import torch

from benchmarks.measuring import best_of, timed
from grazing_core.detection.method.ensemble.devices import CPU, choose_device
from grazing_core.detection.method.ensemble.training import Recipe
from grazing_core.detection.method.ensemble.voting import step_probabilities
from grazing_core.imagery.chips import CHIP_SIZE
from harness.ensemble_plain import (
    RawField,
    gpu_differences,
    plain_members,
    raw_fields,
    samples_of,
    train_fused,
    train_plain,
    untrained,
    whole_frames,
)

PAPER_FIELDS = 347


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
