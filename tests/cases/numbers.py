"""Test values for each float type, held in float64 but exact in that type."""

import numpy as np

DTYPES = ["float16", "bfloat16", "float32", "float64"]
_HALF_ULP = {"float16": 2.0**-11, "bfloat16": 2.0**-8, "float32": 2.0**-24, "float64": 2.0**-53}


def real_type(dtype):
    return np.float64 if dtype == "float64" else np.float32


def exact_in(dtype, values):
    if dtype == "bfloat16":
        values = (np.asarray(values, np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)
        return values.astype(np.float64)
    return np.asarray(values, dtype).astype(np.float64)


def distinct_neighbours(rng, shape):
    """[B, H, W, C] in which no two values of a 16x16 window tie, in any float type."""
    batch, height, width, channels = shape
    ranks = rng.random((batch, 256, channels)).argsort(axis=1).reshape(batch, 16, 16, channels)
    return (ranks[:, np.arange(height) % 16][:, :, np.arange(width) % 16] - 127.5) / 64


def ties_and_holes(rng, shape):
    """Few distinct values, among them NaN and both infinities."""
    values = [-np.inf, -1, 0, 1, np.inf, np.nan]
    return rng.choice(values, shape, p=[0.5, 0.15, 0.15, 0.15, 0.02, 0.03])


def data_format(channels_first):
    return "channels_first" if channels_first else "channels_last"


def in_layout(array, channels_first, axes=2):
    return np.ascontiguousarray(np.moveaxis(array, -1, -1 - axes) if channels_first else array)


def assert_close(actual, expected, dtype):
    """Allows one rounding to `dtype`, plus the error of positions and sums in its real type.

    A float32 position of 100 pixels is good to about 1e-5, and so is a weight that follows from it.
    """
    assert actual.shape == expected.shape, (actual.shape, expected.shape)
    size = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    noise = 1e-12 if dtype == "float64" else 3e-5
    np.testing.assert_allclose(actual, expected, rtol=_HALF_ULP[dtype], atol=noise * size)
