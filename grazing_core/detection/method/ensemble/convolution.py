"""The members' convolution, pooling and ReLU on a CPU, in a third of the arithmetic and only near the field.

Down the rows, the convolution is Winograd's F(4, 7). The filter and ten rows of the image are each turned
into values at ten points, and their ten products into four rows of the response, where the direct sum takes
28 products. Along the rows it is direct, and skips blank pixels. Each strip of four rows is pooled while it
is in the cache. The result is that of PyTorch's layers to five digits. With those, the fused network took
two to three times as long.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import njit
from numpy.polynomial import polynomial
from torch import Tensor

from grazing_core.detection.method.ensemble.architecture import FILTERS, KERNEL, MEMBERS, POOL, Placed
from grazing_core.detection.method.ensemble.small_products import WIDTH, multiply
from grazing_core.torch_threads import side_by_side

_REACH = KERNEL // 2
_STRIP = 4
_POINTS = _STRIP + KERNEL - 1
# Where the polynomials are evaluated, besides infinity. Values near 1 in size keep the rounding small.
_NODES = (0, 1, -1, 2, -2, 1 / 2, -1 / 2, 3 / 4, -4 / 3)
# In place of the pixel that won a cell, where ReLU let none through.
_NO_WINNER = POOL * POOL


def _powers(count: int) -> np.ndarray:
    """(point, power): evaluates a polynomial at the nodes, and at infinity, where its last term stands."""
    return np.vstack([polynomial.polyvander(_NODES, count - 1), np.eye(count)[-1]])


_FILTER_TRANSFORM = _powers(KERNEL)
_IMAGE_TRANSFORM = np.linalg.inv(_powers(_POINTS)).T.astype(np.float32)
_RESPONSE_TRANSFORM = _powers(_STRIP).T.astype(np.float32)


def departures(chips: Sequence[Placed], filters: Tensor, bias: Tensor, cells: int) -> Tensor:
    """relu(pool(convolution + bias)) - relu(bias) in a window of `cells` x `cells` pooled cells.

    `filters` is (member x filter, row, column, band). The result is (member, image, row, column, filter).
    """
    by_point = (torch.tensor(_FILTER_TRANSFORM) @ filters.flatten(2).double()).permute(1, 2, 0)
    return _Departures.apply(by_point.float().contiguous(), bias, chips, cells)


class _Departures(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, filters: Tensor, bias: Tensor, chips: Sequence[Placed], cells: int) -> Tensor:
        ctx.chips, ctx.bias = chips, bias.detach().numpy()
        ctx.firsts = np.cumsum([0, *(len(chip.images) for chip in chips)])
        features = torch.zeros(MEMBERS, ctx.firsts[-1], cells, cells, FILTERS)
        arrays = filters.detach().numpy(), ctx.bias, features.numpy()

        def convolve(chip: Placed, first: int) -> np.ndarray:
            return _convolve(chip.images.numpy(), chip.top, chip.left, *arrays, first)

        ctx.winners = side_by_side(convolve, chips, ctx.firsts[:-1])
        return features

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        arrays = ctx.bias, gradient.contiguous().numpy()

        def of_chip(chip: Placed, winners: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
            return _gradients(chip.images.numpy(), chip.top, chip.left, winners, *arrays, first)

        filters, bias = zip(*side_by_side(of_chip, ctx.chips, ctx.winners, ctx.firsts[:-1]), strict=True)
        return torch.from_numpy(np.sum(filters, axis=0)), torch.from_numpy(np.sum(bias, axis=0)), None, None


@njit(nogil=True, cache=True)
def _convolve(
    images: np.ndarray,
    top: int,
    left: int,
    filters: np.ndarray,
    bias: np.ndarray,
    features: np.ndarray,
    first: int,
) -> np.ndarray:
    """Fills `features` from image `first` on. Returns which of its four pixels won each cell."""
    dates, height, _, bands = images.shape
    cells, strip = features.shape[2], _room_for_strip(images)
    products = np.empty((_POINTS, dates, WIDTH), np.float32)
    by_point = products.reshape(_POINTS, -1)
    responses = np.empty((POOL, _STRIP, dates * WIDTH), np.float32)
    winners = np.empty((cells, cells, dates * WIDTH), np.int8)
    biases, pooled = np.empty(dates * WIDTH, np.float32), np.empty(dates * WIDTH, np.float32)
    for index in range(len(biases)):
        biases[index] = bias[index % WIDTH]
    for row in _cells_reached(top, height, cells, _STRIP // POOL):
        start, width = _transform_strip(images, row * POOL - _REACH - top, strip)
        for column in _cells_reached(left + start, width, cells, 1):
            for side in range(POOL):
                pixels, taps = _overlap(column * POOL + side - left - start, width, bands)
                for point in range(_POINTS):
                    multiply(strip[point, :, pixels], filters[point, taps], products[point], False)
                multiply(_RESPONSE_TRANSFORM, by_point, responses[side], False)
            for below in range(min(_STRIP // POOL, cells - row)):
                _pool(responses, below * POOL, biases, pooled, winners[row + below, column])
                _scatter(pooled, features, first, row + below, column)
    return winners


@njit(nogil=True, cache=True)
def _gradients(
    images: np.ndarray,
    top: int,
    left: int,
    winners: np.ndarray,
    bias: np.ndarray,
    gradient: np.ndarray,
    first: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Of the transformed filters and the bias: the steps of `_convolve`, transposed."""
    dates, height, _, bands = images.shape
    cells, strip = gradient.shape[2], _room_for_strip(images)
    products = np.empty((_POINTS, dates, WIDTH), np.float32)
    by_point = products.reshape(_POINTS, -1)
    responses = np.empty((POOL, _STRIP, dates * WIDTH), np.float32)
    pooled = np.empty(dates * WIDTH, np.float32)
    filters = np.zeros((_POINTS, KERNEL * bands, WIDTH), np.float32)
    passed, total = np.zeros_like(pooled), np.zeros_like(pooled)
    for row in _cells_reached(top, height, cells, _STRIP // POOL):
        start, width = _transform_strip(images, row * POOL - _REACH - top, strip)
        rows = min(_STRIP // POOL, cells - row) * POOL
        for column in _cells_reached(left + start, width, cells, 1):
            for below in range(rows // POOL):
                _gather(gradient, first, row + below, column, pooled)
                _unpool(pooled, winners[row + below, column], responses, below * POOL, passed, total)
            for side in range(POOL):
                pixels, taps = _overlap(column * POOL + side - left - start, width, bands)
                multiply(_RESPONSE_TRANSFORM.T[:, :rows], responses[side, :rows], by_point, False)
                for point in range(_POINTS):
                    multiply(strip[point, :, pixels].T, products[point], filters[point, taps], True)
    of_bias = np.zeros(WIDTH, np.float32)
    for index in range(len(total)):
        of_bias[index % WIDTH] += passed[index] - (total[index] if bias[index % WIDTH] > 0 else 0)
    return filters, of_bias


@njit(nogil=True, cache=True)
def _cells_reached(start: int, length: int, cells: int, step: int) -> range:
    stop = min(-(-(start + length + _REACH) // POOL), cells) if length else 0
    return range(max(start - _REACH, 0) // POOL, stop, step)


@njit(nogil=True, cache=True)
def _overlap(centre: int, width: int, bands: int) -> tuple[slice, slice]:
    """The values of a strip's row that a filter at this column meets, and those of the filter's row."""
    edge = centre - _REACH
    low, high = max(edge, 0), min(edge + KERNEL, width)
    return slice(low * bands, high * bands), slice((low - edge) * bands, (high - edge) * bands)


@njit(nogil=True, cache=True)
def _room_for_strip(images: np.ndarray) -> np.ndarray:
    dates, _, width, bands = images.shape
    return np.empty((_POINTS, dates, width * bands + WIDTH), np.float32)


@njit(nogil=True, cache=True)
def _transform_strip(images: np.ndarray, row: int, strip: np.ndarray) -> tuple[int, int]:
    """Fills `strip` from the ten rows from `row` on. Returns the first and number of columns not blank."""
    dates, height, width, bands = images.shape
    low, high = max(row, 0), min(row + _POINTS, height)
    start, stop = 0, width
    while start < stop and _is_blank(images, low, high, start):
        start += 1
    while start < stop and _is_blank(images, low, high, stop - 1):
        stop -= 1
    length, lines = (stop - start) * bands, images.reshape(dates, height, -1)
    padded = np.zeros((high - low, -(-length // WIDTH) * WIDTH), np.float32)
    transform = _IMAGE_TRANSFORM[:, low - row : high - row]
    for date in range(dates):
        for line in range(low, high):
            source, target = lines[date, line, start * bands :], padded[line - low]
            for index in range(length):
                target[index] = source[index]
        multiply(transform, padded, strip[:, date, : padded.shape[1]], False)
    return start, stop - start


@njit(nogil=True, cache=True)
def _is_blank(images: np.ndarray, low: int, high: int, column: int) -> bool:
    for date in range(len(images)):
        for row in range(low, high):
            for band in range(images.shape[3]):
                if images[date, row, column, band]:
                    return False
    return True


@njit(nogil=True, cache=True)
def _pool(responses: np.ndarray, row: int, bias: np.ndarray, pooled: np.ndarray, winners: np.ndarray) -> None:
    """One cell on all dates, from `responses` (column, row, date x filter)."""
    for index in range(len(pooled)):
        # relu(x + bias) - relu(bias) = max(x, -bias) + min(bias, 0)
        best, winner = -bias[index], np.int8(_NO_WINNER)
        for pixel in range(POOL * POOL):
            response = responses[pixel % POOL, row + pixel // POOL, index]
            if response > best:
                best, winner = response, np.int8(pixel)
        pooled[index], winners[index] = best + min(bias[index], np.float32(0)), winner


@njit(nogil=True, cache=True)
def _unpool(
    pooled: np.ndarray,
    winners: np.ndarray,
    responses: np.ndarray,
    row: int,
    passed: np.ndarray,
    total: np.ndarray,
) -> None:
    """Sends a cell's gradient to the winning pixels. Sums all of it, and the part that `passed` ReLU."""
    for pixel in range(POOL * POOL):
        response = responses[pixel % POOL, row + pixel // POOL]
        for index in range(len(pooled)):
            response[index] = pooled[index] if winners[index] == pixel else np.float32(0)
    for index in range(len(pooled)):
        passed[index] += np.float32(0) if winners[index] == _NO_WINNER else pooled[index]
        total[index] += pooled[index]


@njit(nogil=True, cache=True)
def _scatter(pooled: np.ndarray, features: np.ndarray, first: int, row: int, column: int) -> None:
    by_member = pooled.reshape(-1, MEMBERS, FILTERS)
    for member in range(MEMBERS):
        for date in range(len(by_member)):
            for one in range(FILTERS):
                features[member, first + date, row, column, one] = by_member[date, member, one]


@njit(nogil=True, cache=True)
def _gather(features: np.ndarray, first: int, row: int, column: int, pooled: np.ndarray) -> None:
    by_member = pooled.reshape(-1, MEMBERS, FILTERS)
    for member in range(MEMBERS):
        for date in range(len(by_member)):
            for one in range(FILTERS):
                by_member[date, member, one] = features[member, first + date, row, column, one]
