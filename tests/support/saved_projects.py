"""Compares an export with what an earlier release gave."""

import pandas as pd


def assert_as_saved(found, path):
    expected = pd.read_parquet(path)
    pd.testing.assert_frame_equal(
        pd.DataFrame(found)[expected.columns], expected, atol=1e-4, check_dtype=False, check_categorical=False
    )
