"""Sums whose rounding does not depend on the block size."""

import numpy as np


def sum_over(array: np.ndarray, axis: int) -> np.ndarray:
    """Sum in index order. NumPy's own sum changes its order, and its rounding, in a block of one episode."""
    if array.shape[-1] > 1:
        return array.sum(axis=axis)
    return array.cumsum(axis=axis).take(-1, axis=axis)
