"""Comparing frames, on any version of Polars."""

import inspect

from polars.testing import assert_frame_equal

_ABSOLUTE = "abs_tol" if "abs_tol" in inspect.signature(assert_frame_equal).parameters else "atol"


def assert_frames_close(found, expected, tolerance):
    assert_frame_equal(found, expected, **{_ABSOLUTE: tolerance})
