"""Relationships to simulate from: a curve, noise, and a strength that sets their shares."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri, pdtr, stdtrit

from gsquared.inference.options import generator
from gsquared.measures.options import require_count, require_number
from gsquared.numerics.arrays import Floats
from gsquared.studies import curves
from gsquared.tables.names import advice

_GRID = 2**17  # points at which a curve's variance is taken


@dataclass(frozen=True)
class Relationship:
    """y = curve(x) + noise, where x is uniform on (0, 1) or standard normal.

    Its strength is the share of the variance of y that the curve explains. With constant noise,
    that is the population value of G-squared. For several columns of y it uses their mean variance.

    Attributes
    ----------
    name : str
        It also seeds the simulations, so different relationships should have different names.
    curve : callable
        Takes an array for each column of x. Returns an array of that shape, or a list with one for
        each column of y.
    columns : int
        The columns of x, which are independent.
    normal_x, uniform_noise : bool
        Otherwise x is uniform and the noise is normal.
    fading_noise : bool
        The noise has variance `exp(-|x|)`, for a standard normal x.
    mirrored : bool
        The curve takes a random sign.
    distortion : callable, optional
        Takes y and a NumPy generator, and returns what is observed in place of y.

    Examples
    --------
    >>> import gsquared as gs
    >>> product = gs.Relationship("product", lambda a, b: a * b, columns=2)
    >>> X, y = gs.simulate(product, 100, strength=0.5)
    >>> X.shape
    (100, 2)
    """

    name: str
    curve: Callable[..., Any]
    columns: int = 1
    normal_x: bool = False
    uniform_noise: bool = False
    fading_noise: bool = False
    mirrored: bool = False
    distortion: Callable[[Floats, Generator], Floats] | None = None

    @property
    def short_name(self) -> str:
        return self.name.rpartition("/")[2]

    @cached_property
    def variances(self) -> tuple[float, float]:
        """Of the curve, and of the noise before it is scaled."""
        rng, grid = np.random.default_rng(0), (np.arange(_GRID) + 0.5) / _GRID
        x = np.stack([grid, *(rng.permutation(grid) for _ in range(self.columns - 1))])
        x = ndtri(x) if self.normal_x else x
        signal = self._signal(x)
        variance = float((signal**2).mean() if self.mirrored else signal.var(axis=1).mean())
        if not 0 < variance < math.inf or not np.ptp(signal):
            raise ValueError(f"The curve of {self.name!r} must be finite, and must vary with x.")
        return variance, float(np.exp(-np.abs(x[0])).mean()) if self.fading_noise else 1.0

    def strength_at(self, noise: float) -> float:
        """The strength when the noise is multiplied by this."""
        return self.variances[0] / (self.variances[0] + noise**2 * self.variances[1])

    def draw(self, rng: Generator, count: int, rows: int, strength: float) -> tuple[Floats, Floats]:
        """x and y, each as (columns, count, rows). Before any distortion, y has variance 1."""
        shape = self.columns, count, rows
        x = rng.standard_normal(shape) if self.normal_x else 1 - rng.random(shape)
        y = self._signal(x) * math.sqrt(strength / self.variances[0])
        if self.mirrored:
            y *= rng.choice([-1.0, 1.0], y.shape)
        noise = (
            math.sqrt(3) * rng.uniform(-1, 1, y.shape) if self.uniform_noise else rng.standard_normal(y.shape)
        )
        if self.fading_noise:
            noise *= np.exp(-np.abs(x[0]) / 2)
        y += noise * math.sqrt((1 - strength) / self.variances[1])
        return x, self.distortion(y, rng) if self.distortion else y

    def _signal(self, x: Floats) -> Floats:
        signal = np.asarray(self.curve(*x), np.float64)
        if x.shape[1:] not in (signal.shape, signal.shape[1:]):
            raise ValueError(
                f"The curve of {self.name!r} must return an array with the shape of its argument."
            )
        return signal.reshape(-1, *x.shape[1:])


def _examples() -> Iterable[Relationship]:
    line, parabola = curves.POWER_CURVES["linear"], lambda x: x**2 / math.sqrt(2)
    for number, curve in enumerate([line, line, parabola, parabola] * 2, 1):
        yield Relationship(
            f"examples/example {number}",
            curve,
            normal_x=True,
            uniform_noise=number > 4,
            fading_noise=number % 2 == 0,
        )
    yield Relationship("examples/example 9", line, normal_x=True)
    yield Relationship("examples/example 10", lambda x: np.sin(4 * np.pi * x) / 0.7, normal_x=True)


# What ordinary data do to a standard normal y.
_DISTORTIONS: dict[str, Callable[[Floats, Generator], Floats] | None] = {
    "normal": None,
    "log-normal": lambda y, rng: np.exp(y),
    "heavy tails": lambda y, rng: stdtrit(3, ndtr(y)),
    "outliers": lambda y, rng: np.where(rng.random(y.shape) < 0.02, 20 * rng.standard_normal(y.shape), y),
    "counts": lambda y, rng: pdtr(np.arange(30), 2).searchsorted(ndtr(y)).astype(np.float64),
    "mostly zeros": lambda y, rng: np.where(y > ndtri(0.8), np.exp(y), 0),
    "rare ones": lambda y, rng: np.where(y > ndtri(0.95), 1.0, 0.0),
}

_BUILT_IN = [
    *(Relationship(f"power/{name}", curve) for name, curve in curves.POWER_CURVES.items()),
    *(Relationship(f"equitability/{name}", curve) for name, curve in curves.EQUITABILITY_CURVES.items()),
    *_examples(),
    *(
        Relationship(f"simon-tibshirani/{name}", curve, mirrored=name == "circle")
        for name, (curve, _) in curves.SIMON_TIBSHIRANI_CURVES.items()
    ),
    *(Relationship(f"non-additive/{name}", curve, 3) for name, curve in curves.NON_ADDITIVE_CURVES.items()),
    *(
        Relationship(f"distorted/{name}", curves.POWER_CURVES["linear"], normal_x=True, distortion=distortion)
        for name, distortion in _DISTORTIONS.items()
    ),
]

Shape = str | Relationship | Callable[[Floats], Floats]


def relationship_names() -> list[str]:
    """Every built-in relationship, as family/name. A name alone means the first that has it.

    Examples
    --------
    >>> import gsquared as gs
    >>> "power/quadratic" in gs.relationship_names()
    True
    """
    return [relationship.name for relationship in _BUILT_IN]


def get_relationship(shape: Shape) -> Relationship:
    if isinstance(shape, Relationship):
        return shape
    if callable(shape):
        return Relationship(getattr(shape, "__name__", "curve"), shape)
    if not isinstance(shape, str):
        raise TypeError(f"A relationship must be a name such as 'quadratic', or a function, not {shape!r}.")
    for relationship in _BUILT_IN:
        if _plain(shape) in (_plain(relationship.name), _plain(relationship.short_name)):
            return relationship
    hint = advice(shape, [relationship.short_name for relationship in _BUILT_IN], "relationship", 4)
    raise ValueError(f"There is no relationship {shape!r}. {hint} `gsquared study --list` names them all.")


def get_relationships(shapes: Shape | Iterable[Shape]) -> list[Relationship]:
    """Each of these, where the name of a family stands for all its members."""
    found: dict[str, Relationship] = {}
    for shape in shapes if isinstance(shapes, Iterable) and not isinstance(shapes, str) else [shapes]:
        family = [each for each in _BUILT_IN if each.name.partition("/")[0] == shape]
        for relationship in family or [get_relationship(shape)]:
            if found.setdefault(relationship.name, relationship) != relationship:
                raise ValueError(f"Two relationships are called {relationship.name!r}. Name each its own.")
    if not found:
        raise ValueError("Name at least one relationship.")
    return list(found.values())


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def simulate(
    relationship: Shape, n: int, *, strength: float | None = None, noise: float | None = None, rng: Any = 0
) -> tuple[Floats, Floats]:
    """Draw one data set.

    Parameters
    ----------
    relationship : str, function or Relationship
        One of `relationship_names()`, or a function of an array of x from 0 to 1.
    n : int
    strength : float, optional
        The share of the variance of y that the curve explains, from 0 to 1. y then has variance 1.
    noise : float, optional
        In place of `strength`: y is the curve in its own units, plus the noise times this.
    rng : int or numpy.random.Generator

    Returns
    -------
    x, y : arrays
        Of shape (n,), or (n, columns) for a set.

    Examples
    --------
    >>> import gsquared as gs
    >>> x, y = gs.simulate("spike", 225, strength=0.3)
    >>> x.shape, y.shape
    ((225,), (225,))
    """
    chosen, scale = get_relationship(relationship), 1.0
    require_count("n", n)
    if (strength is None) == (noise is None):
        raise ValueError("Give either strength or noise.")
    if noise is not None:
        require_number("noise", noise, 0, 1e100)
        if chosen.distortion:
            raise ValueError(f"{chosen.name} is distorted after the noise is added. Give strength instead.")
        strength = chosen.strength_at(noise)
        scale = math.sqrt(chosen.variances[0] / strength)
    require_number("strength", strength, 0, 1)
    x, y = chosen.draw(generator(rng), 1, n, float(strength or 0))
    x, y = (side[0, 0] if len(side) == 1 else side[:, 0].T for side in (x, y * scale))
    return x, y
