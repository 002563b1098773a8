import os
import re
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from tslearn.barycenters import dtw_barycenter_averaging
from tslearn.metrics import cdist_dtw

from grazing_core import InputError, dtw_matrix
from grazing_core.pastures.method.dtw import dtw_between, refine_barycentre


def random_series(seed):
    rng = np.random.default_rng(seed)
    # Each number of bands is compiled on its own, up to 16.
    shape = rng.integers(2, 40), rng.integers(1, 45), (1, 3, 10, 17)[seed % 4]
    return rng.normal(size=shape).cumsum(axis=1) * 10.0 ** rng.integers(-4, 5), rng


def by_tslearn(series, limit):
    band = {} if limit is None else {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": limit}
    return cdist_dtw(series, **band)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("limit", [None, 1, 5])
def test_distances_equal_tslearn(seed, limit):
    series, _ = random_series(seed)
    np.testing.assert_allclose(dtw_matrix(series, limit), by_tslearn(series, limit), rtol=1e-5)


@pytest.mark.parametrize("seed", range(30))
def test_distances_are_symmetric_shrink_with_the_limit_and_follow_the_scale(seed):
    series, rng = random_series(seed)
    free, flat = dtw_matrix(series), series.reshape(len(series), -1)
    assert (free == free.T).all() and not free.diagonal().any()
    np.testing.assert_allclose(dtw_matrix(series, 0), cdist(flat, flat), rtol=1e-5)
    by_limit = [dtw_matrix(series, limit) for limit in (0, 1, 2, 3, 7)] + [free]
    assert all((wide <= narrow * (1 + 1e-5)).all() for narrow, wide in pairwise(by_limit))
    order = rng.permutation(len(series))
    np.testing.assert_allclose(dtw_matrix(series[order]), free[np.ix_(order, order)], rtol=2e-5)
    np.testing.assert_allclose(dtw_matrix(series[:, ::-1]), free, rtol=2e-5)
    np.testing.assert_allclose(dtw_matrix(-3 * series + 100 * series.std()), 3 * free, rtol=2e-5)


def test_near_twins_keep_their_precision():
    rng = np.random.default_rng(0)
    series = 5000 + 1000 * rng.random((1, 30, 3)) + rng.normal(0, 1e-5, (20, 30, 3))
    series[:5] += 700 * rng.random((5, 30, 3))
    np.testing.assert_allclose(dtw_matrix(series), by_tslearn(series, None), rtol=1e-5)


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.astype(np.uint16),
        lambda x: x.astype(np.float16),
        np.asfortranarray,
        np.ndarray.tolist,
        lambda x: x[:, :, 0],
        lambda x: pd.DataFrame(x[:, :, 0]),
        lambda x: x.astype(">f8"),
    ],
)
def test_any_form_of_array(form):
    series = np.random.default_rng(0).integers(0, 2000, (5, 9, 1)).astype(float)
    np.testing.assert_allclose(dtw_matrix(form(series)), by_tslearn(series, None), rtol=1e-5)


def test_no_series_one_series_and_equal_series():
    assert dtw_matrix(np.empty((0, 5, 2))).shape == (0, 0)
    assert dtw_matrix(np.ones((1, 5, 2))).tolist() == [[0]]
    assert not dtw_matrix(np.ones((3, 5, 2))).any()


def test_the_input_is_left_alone():
    series = np.arange(24.0).reshape(2, 4, 3)
    dtw_matrix(series)
    assert series.ravel().tolist() == list(range(24))


@pytest.mark.parametrize(
    ("series", "limit", "words"),
    [
        ([1, 2, 3], None, "shaped"),
        ([[1, 2], [1]], None, "one length"),
        ([["a", "b"]], None, "numbers"),
        ([[{}, {}]], None, "numbers"),
        ([[1, 2]], -1, "warp limit"),
        ([[1, 2]], 1.5, "warp limit"),
        ([[1, 2]], np.nan, "warp limit"),
        (np.zeros((30_001, 2)), None, "at most 30,000"),
        ([[1, 2], [np.nan, np.nan]], None, r"Series \[1\]"),
    ],
)
def test_bad_input_is_named(series, limit, words):
    with pytest.raises(InputError, match=words):
        dtw_matrix(series, limit)


@pytest.mark.parametrize(
    "gappy", [[[0, 1, 2], [0, np.nan, 2]], np.ma.masked_equal([[0, 1, 2], [0, 9, 2]], 9)]
)
def test_gaps_are_filled_and_flagged(gappy):
    with pytest.warns(UserWarning, match="1 series"):
        assert dtw_matrix(gappy)[0, 1] == 0


def test_the_warp_limit_is_a_radius():
    spikes = np.eye(12)[[2, 3, 8]]
    assert dtw_matrix(spikes, 0)[0, 1] == pytest.approx(2**0.5)
    assert dtw_matrix(spikes, 1)[0].tolist() == pytest.approx([0, 0, 2**0.5])
    assert dtw_matrix(spikes)[0, 2] == dtw_matrix(spikes, np.inf)[0, 2] == 0


@pytest.mark.parametrize("limit", [None, 2])
def test_distances_between_sets_and_barycentres(limit):
    series = np.random.default_rng(1).normal(size=(37, 18, 3)).cumsum(axis=1)
    np.testing.assert_allclose(
        dtw_between(series, series[:3], limit), by_tslearn(series, limit)[:, :3], rtol=1e-5
    )
    band = limit and {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": limit}
    expected = dtw_barycenter_averaging(series, init_barycenter=series[0], max_iter=1, metric_params=band)
    np.testing.assert_allclose(refine_barycentre(series, series[0], limit), expected, atol=1e-4)


PORTABLE = """
import sys
import llvmlite.binding as llvm
import numpy as np
from grazing_core.pastures.method import dtw, dtw_kernel

series = np.load("series.npy")
np.save("distances.npy", [dtw.dtw_between(series, series, limit) for limit in (None, 2)])
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
[code] = dtw_kernel._fill.inspect_llvm().values()
# Numba's own reference counting has been lowered to one x86 instruction. It becomes a plain call.
code = code.replace("llvm.x86.atomic", "atomic").replace(" immarg", "")
for triple in sys.argv[1:]:
    module, machine = llvm.parse_assembly(code), llvm.Target.from_triple(triple).create_target_machine()
    module.triple, module.data_layout = triple, str(machine.target_data)
    open(triple, "w").write(machine.emit_assembly(module))
"""


def test_the_portable_kernel_gives_the_same_distances_and_compiles_for_arm(tmp_path):
    """A generic processor has 128-bit vectors, as Arm has, so LLVM splits the 16 lanes in the same way."""
    series = np.random.default_rng(0).normal(size=(21, 19, 3)).cumsum(axis=1)
    np.save(tmp_path / "series.npy", series)
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    triples = ["aarch64-unknown-linux-gnu", "arm64-apple-darwin"]
    subprocess.run(
        [sys.executable, "-c", PORTABLE, *triples], cwd=tmp_path, env=os.environ | generic, check=True
    )
    native = [dtw_between(series, series, limit) for limit in (None, 2)]
    np.testing.assert_allclose(np.load(tmp_path / "distances.npy"), native, rtol=1e-5)
    for triple in triples:
        assert re.search(r"fmla.*\.4s", (tmp_path / triple).read_text()), "no NEON multiply-add"
