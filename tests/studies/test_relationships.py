import numpy as np
import pytest

from gsquared.studies.relationships import Relationship, get_relationships, relationship_names, simulate

UNDISTORTED = [name for name in relationship_names() if not name.startswith("distorted")]


def test_the_families_are_complete():
    sizes = {"power": 20, "equitability": 20, "examples": 10, "simon-tibshirani": 8, "non-additive": 8}
    assert {family: len(get_relationships(family)) for family in sizes} == sizes


def test_strength_is_the_share_that_the_curve_explains():
    for name in UNDISTORTED:
        x, signal = simulate(name, 40_000, strength=1)
        same_x, y = simulate(name, 40_000, strength=0.3)
        assert np.array_equal(x, same_x)
        assert signal.var(axis=0).mean() == pytest.approx(1, abs=0.16), name
        assert (y - np.sqrt(0.3) * signal).var(axis=0).mean() == pytest.approx(0.7, abs=0.025), name


def test_noise_is_in_the_published_units():
    x, y = simulate("simon-tibshirani/cubic", 50, noise=0)
    assert y == pytest.approx(128 * (x - 1 / 3) ** 3 - 48 * (x - 1 / 3) ** 2 - 12 * (x - 1 / 3))
    x, y = simulate("circle", 50, noise=0)
    assert (2 * x - 1) ** 2 + y**2 == pytest.approx(1) and y.min() < 0 < y.max()
    x, y = simulate("A6", 20_000, noise=2)
    assert (y - x ** [1, 2, 3]).std(axis=0) == pytest.approx([2, 2, 2], rel=0.02)
    x, y = simulate("example 8", 20_000, noise=1)
    assert np.abs((y - x**2 / np.sqrt(2)) * np.exp(np.abs(x) / 2)).max() == pytest.approx(
        np.sqrt(3), rel=1e-3
    )


def test_seeds_and_spellings():
    assert np.array_equal(
        simulate("High_freq-sine", 9, noise=1), simulate("power/high freq sine", 9, noise=1)
    )
    assert not np.array_equal(simulate(np.sin, 9, noise=1, rng=1), simulate(np.sin, 9, noise=1, rng=2))


@pytest.mark.parametrize(
    "shape, options, message",
    [
        ("quadratc", {"strength": 0.5}, "Did you mean 'quadratic'"),
        ("linear", {}, "either strength or noise"),
        ("linear", {"strength": 2}, "from 0 to 1"),
        ("counts", {"noise": 1}, "Give strength"),
        (lambda x: 0 * x + 0.1, {"noise": 1}, "must vary"),
        (Relationship("short", lambda x: x[:3]), {"noise": 1}, "shape of its argument"),
    ],
)
def test_bad_input_is_explained(shape, options, message):
    with pytest.raises(ValueError, match=message):
        simulate(shape, 10, **options)
