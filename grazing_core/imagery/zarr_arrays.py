"""The arrays of a piece, as Zarr 3 files that any Zarr reader opens.

The chunks are packed and unpacked here, because the Zarr library is slower, even with 16 chunks to a task.
In processor time, on 40 dates of 512 x 512 pixels, it took 39% longer to store them, 27% longer to cut chips
and 76% longer to read one field. On the small tiles of scattered parcels, series took 54% longer.

No codec that a file names is ever loaded, so someone else's project cannot run code. A lost or altered chunk
is an error, where the library would return cloud or wrong values.
"""

import json
import math
import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numcodecs import blosc

# Small, so that a field or a sample is read without unpacking its whole tile.
CHUNK_PIXELS = 64
_TYPES = {"uint8": "u1", "int16": "<i2", "int32": "<i4", "float32": "<f4", "float64": "<f8"}
_PLAIN_BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
_SHARDED = "sharding_indexed"


def write_group(folder: Path) -> None:
    folder.mkdir()
    (folder / "zarr.json").write_text(json.dumps({"zarr_format": 3, "node_type": "group"}), encoding="utf-8")


def write_array(
    folder: Path, values: np.ndarray, dimensions: Sequence[str], fill: Any, attributes: Mapping[str, Any]
) -> None:
    """Images are cut into chunks, which share one file (a shard). Their checksums go into the attributes.

    With a file for each chunk, making and flushing files took a third of a large fetch.
    """
    shape = [
        min(CHUNK_PIXELS, size) if name != "time" and values.ndim > 1 else size
        for name, size in zip(dimensions, values.shape)
    ]
    chunks = _cut(values.astype(_TYPES[values.dtype.name], copy=False), shape)
    packed = {
        _key(numbers): blosc.compress(chunks[(*numbers, ...)], b"zstd", 1, blosc.SHUFFLE)
        for numbers in np.ndindex(chunks.shape[: values.ndim])
    }
    packing = {
        "typesize": values.itemsize,
        "cname": "zstd",
        "clevel": 1,
        "shuffle": "shuffle",
        "blocksize": 0,
    }
    content, codecs = list(packed.values()), [_PLAIN_BYTES, {"name": "blosc", "configuration": packing}]
    if len(packed) > 1:
        lengths = np.array([len(chunk) for chunk in content])
        content.append(np.column_stack([lengths.cumsum() - lengths, lengths]).astype("<u8").tobytes())
        sharding = {"chunk_shape": shape, "codecs": codecs, "index_codecs": [_PLAIN_BYTES]}
        codecs = [{"name": _SHARDED, "configuration": sharding}]
        shape = [count * side for count, side in zip(chunks.shape, shape)]
    path = folder / _key([0] * values.ndim)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(content))
    checksums = {key: zlib.crc32(chunk) for key, chunk in packed.items()}
    metadata = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": values.shape,
        "data_type": values.dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": shape}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": fill,
        "codecs": codecs,
        "dimension_names": dimensions,
        "attributes": {**attributes, "crc32": checksums},
    }
    (folder / "zarr.json").write_text(json.dumps(metadata), encoding="utf-8")


def _cut(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The array as chunks, padded with zeros: first their numbers along each axis, then their own axes."""
    padding = [(0, -size % side) for size, side in zip(values.shape, shape)]
    whole = np.pad(values, padding) if np.any(padding) else values
    split = whole.reshape(
        [length for size, side in zip(whole.shape, shape) for length in (size // side, side)]
    )
    return split.transpose([*range(0, split.ndim, 2), *range(1, split.ndim, 2)]).copy()


def read_array(folder: Path, window: Sequence[slice] | None = None) -> np.ndarray:
    """A window of an array, or all of it. Raises OSError or ValueError if its files are damaged."""
    try:
        metadata = json.loads((folder / "zarr.json").read_bytes())
        checksums = metadata["attributes"].get("crc32")
        window = window or [slice(None)] * len(metadata["shape"])
        window = [slice(*part.indices(size)) for part, size in zip(window, metadata["shape"], strict=True)]
        values = np.empty([part.stop - part.start for part in window], _TYPES[metadata["data_type"]])
        with _packed_chunks(folder, metadata) as (shape, read_chunk):
            for numbers, in_chunk, in_window in _chunks(window, shape):
                packed = read_chunk(numbers)
                if checksums is not None and zlib.crc32(packed) != checksums[_key(numbers)]:
                    raise ValueError(f"{folder} has changed since it was written")
                chunk = np.frombuffer(blosc.decompress(packed), values.dtype).reshape(shape)
                values[in_window] = chunk[in_chunk]
    except (LookupError, TypeError, RuntimeError) as error:
        raise ValueError(f"{folder} is not an array of a piece") from error
    return values


@contextmanager
def _packed_chunks(
    folder: Path, metadata: Mapping[str, Any]
) -> Iterator[tuple[list[int], Callable[[tuple[int, ...]], bytes]]]:
    """The shape of a chunk, and a function from its numbers along each axis to its bytes."""
    file_shape, codec = metadata["chunk_grid"]["configuration"]["chunk_shape"], metadata["codecs"][0]
    if codec["name"] != _SHARDED:
        yield file_shape, lambda numbers: (folder / _key(numbers)).read_bytes()
        return
    shape = codec["configuration"]["chunk_shape"]
    counts = [whole // side for whole, side in zip(file_shape, shape)]
    with (folder / _key([0] * len(shape))).open("rb") as shard:
        # It ends with each chunk's offset and length, of 8 bytes each.
        index_start = shard.seek(max(shard.seek(0, os.SEEK_END) - 16 * math.prod(counts), 0))
        index = np.frombuffer(shard.read(), "<u8").reshape(*counts, 2).clip(max=index_start)

        def read_chunk(numbers: tuple[int, ...]) -> bytes:
            offset, length = index[numbers].tolist()
            shard.seek(offset)
            return shard.read(length)

        yield shape, read_chunk


def _key(numbers: Sequence[int]) -> str:
    return "/".join(["c", *map(str, numbers)])


def _chunks(
    window: Sequence[slice], shape: Sequence[int]
) -> Iterator[tuple[tuple[int, ...], tuple[slice, ...], tuple[slice, ...]]]:
    """Each chunk that the window touches: its numbers, and their common part in it and in the window."""
    for axes in product(*map(_chunks_along, window, shape)):
        numbers, in_chunk, in_window = zip(*axes) if axes else ((), (), ())
        yield numbers, in_chunk, in_window


def _chunks_along(part: slice, size: int) -> Iterator[tuple[int, slice, slice]]:
    for origin in range(part.start - part.start % size, part.stop, size):
        start, stop = max(part.start, origin), min(part.stop, origin + size)
        yield (
            origin // size,
            slice(start - origin, stop - origin),
            slice(start - part.start, stop - part.start),
        )
