"""The shape of a pair, and how its statistic divides between the mean and the spread."""

from typing import NamedTuple

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.measures.g2.categories import are_copies, fit_levels
from gsquared.measures.g2.engine import Engine
from gsquared.measures.g2.profiles import Profiles, read_profiles
from gsquared.measures.shapes import (
    BY_GROUP,
    DECREASING,
    INCREASING,
    NEAR_DUPLICATE,
    NONE,
    OSCILLATING,
    SPREAD_ONLY,
    U_OR_HUMP,
)
from gsquared.numerics.arrays import Codes, Flags, Floats, Ints
from gsquared.numerics.compiler import reordering_kernel

# A near-duplicate has this R-squared; or this statistic, and a line that only a few stray rows spoil.
_DUPLICATE_R2, _DUPLICATE_STATISTIC, _SPOILT_R2 = 0.95, 0.98, 0.75
_DUPLICATE_ROWS = 10  # fewer rows may fall in the same order by luck
# A pair is straight if one line gives this share of the statistic; or half of it, with the log Bayes
# factor for anything more below the second figure. Under the third, what it leaves is not worth dividing.
_STRAIGHT, _UNCONVINCING, _NEGLIGIBLE = 0.85, 3.0, 0.01
_CHANCE_LINE = 3.84  # the 95% point of its likelihood ratio test
# For "spread only", the mean's largest share of the variance, and of the log likelihood ratio.
_FLAT_MEAN, _MINOR_MEAN = 0.07, 0.25
# Turns matter if a monotone curve gives less than this share of what the bins' means explain.
_MONOTONE = 0.87
# If one spans this share of the rows, they matter at higher shares: for a wave, and for a plain curve.
_BROAD_TURN, _WAVE_MONOTONE, _PLAIN_MONOTONE = 0.24, 0.92, 0.98
_PLAIN_CURVE = 0.33  # the share of the variance that makes a curve plain to see
_AS_GOOD = 0.85  # a monotone curve the other way round that explains this share as much is preferred
# Simulated funnels lie above this, and U shapes below. See `_funnel_likeness`.
_FUNNEL, _MOST_MIDDLE_NOISE = 1.32, 1.35
_WEAK_GAIN, _LEAN_BACK = 0.25, 0.4


class Shapes(NamedTuple):
    codes: Codes  # indices into SHAPES
    turned: Flags  # the pair was read against the direction that gave its statistic
    mean_part: Floats
    spread_part: Floats  # 1 - (1 - mean_part) (1 - spread_part) is the statistic


class Scored(NamedTuple):
    """Pairs, with what scoring found."""

    pairs: Pairs  # x is the predictor that gave the statistic
    backward: Flags  # the pair was given the other way round
    statistic: Floats
    r2: Floats

    def take(self, which: Ints | Flags) -> "Scored":
        return Scored(self.pairs.take(which), self.backward[which], self.statistic[which], self.r2[which])


class _Reading(NamedTuple):
    codes: Codes
    turned: Flags
    spread_share: Floats  # of -log(1 - statistic)

    def put(self, which: Ints | Flags, part: "_Reading") -> None:
        self.codes[which], self.turned[which], self.spread_share[which] = part

    @classmethod
    def blank(cls, size: int) -> "_Reading":
        return cls(np.full(size, NONE, np.uint8), np.zeros(size, np.bool_), np.zeros(size))


def find_shapes(
    block: Block, scored: Scored, related: Flags, *, normal: bool, either_way: bool, mean_alone: bool
) -> Shapes:
    """For the pairs of a complete block. Only related ones get a shape."""
    statistic, reading = scored.statistic, _Reading.blank(scored.pairs.size)
    divided = np.zeros_like(related) if mean_alone else _worth_dividing(block, scored)
    if len(which := np.flatnonzero(related | divided)):
        some = scored.take(which)
        block, pairs = block.narrowed_to(some.pairs)
        reader = _Reader(Engine.prepare(block, normal, 2), either_way, mean_alone)
        reading.put(which, reader.read(some._replace(pairs=pairs), divided[which]))
    reading.codes[~related] = NONE
    divided |= reading.codes == SPREAD_ONLY
    mean_part, spread_part = statistic.copy(), np.zeros(len(statistic))
    if len(which := np.flatnonzero(divided & (reading.spread_share > 0))):
        unexplained, share = 1 - statistic[which], reading.spread_share[which]
        spread_part[which] = 1 - unexplained.clip(1e-12) ** share
        mean_part[which] = (1 - unexplained / (1 - spread_part[which])).clip(0)
    return Shapes(reading.codes, reading.turned, mean_part, spread_part)


def _loss(share: Floats) -> Floats:
    """-log(1 - share): the scale on which the parts add up."""
    return -np.log1p(-np.fmin(np.fmax(share, 0), 1 - 1e-12))


def _worth_dividing(block: Block, scored: Scored) -> Flags:
    """Pairs that score above most independent ones, and above what one line gives."""
    rows, statistic = block.n_rows, scored.statistic
    least, median, greatest = block.sorted.values[:, [0, rows // 2, -1]].T
    classes = block.categorical | (median == least) | (median == greatest)  # any two values are among these
    # Log Bayes factors a little under the 95% points of independent pairs.
    for_classes, for_numbers = -np.expm1(-2 * np.array([1, max(13 / rows**0.25, 2)]) / rows)
    worth = statistic > for_numbers
    if classes.any():
        worth |= (classes[scored.pairs.x] | classes[scored.pairs.y]) & (statistic > for_classes)
    which = np.flatnonzero(worth)
    statistic, r2 = statistic[which], scored.r2[which]
    slight = (r2 >= _STRAIGHT * statistic) & (statistic - r2 < _NEGLIGIBLE)
    worth[which] = ~(slight | _barely_beyond_line(statistic, r2, rows))
    return worth


def _barely_beyond_line(statistic: Floats, r2: Floats, rows: int) -> Flags:
    return (r2 >= statistic / 2) & (1 - r2 <= (1 - statistic) * np.exp(2 * _UNCONVINCING / rows))


class _Reader:
    def __init__(self, engine: Engine, either_way: bool, mean_alone: bool) -> None:
        self._engine, self._either_way, self._mean_alone = engine, either_way, mean_alone
        self._block = block = engine.block
        self._responses = engine.standardised if mean_alone else engine.by_row
        self._two_valued = block.ties.distinct == 2

    def read(self, scored: Scored, divided: Flags) -> _Reading:
        (pairs, _, statistic, r2), rows = scored, self._block.n_rows
        reading = _Reading.blank(pairs.size)
        grouped = self._engine.has_levels[pairs.x] | self._engine.has_levels[pairs.y]
        straight = (r2 >= np.minimum(_STRAIGHT * statistic, _DUPLICATE_R2)) & ~grouped
        straight |= _barely_beyond_line(statistic, r2, rows) & ~grouped
        # A tied pair's test can find a curve too faint to pay for a cut. A line of chance size is not it.
        straight &= rows * _loss(r2) > _CHANCE_LINE
        if len(which := np.flatnonzero(~grouped & ~straight)):
            reading.put(which, self._curves(scored.take(which)))
        if len(which := np.flatnonzero(straight)):
            rising = np.empty(len(which), np.bool_)
            _find_rising(self._engine.by_row, self._responses, *pairs.take(which), rising)
            reading.codes[which] = np.where(rising, INCREASING, DECREASING)
        if len(which := np.flatnonzero(straight & divided)):
            reading.spread_share[which] = _spread_share(self._profiles(pairs.take(which)), scored.take(which))
        reading.codes[grouped] = BY_GROUP
        if self._engine.holds_classes.any():
            self._divide_by_classes(scored, divided, reading)
        if rows >= _DUPLICATE_ROWS:
            close = (r2 >= _DUPLICATE_R2) | ((statistic >= _DUPLICATE_STATISTIC) & (r2 >= _SPOILT_R2))
            reading.codes[close & _is_monotone(reading.codes)] = NEAR_DUPLICATE
            if len(which := np.flatnonzero(grouped & (statistic >= _DUPLICATE_R2))):
                reading.codes[which[are_copies(self._engine, pairs.take(which))]] = NEAR_DUPLICATE
        return reading

    def _profiles(self, pairs: Pairs) -> Profiles:
        engine = self._engine
        profiles = read_profiles(
            self._block.sorted.order, engine.ordered, self._responses, engine.softening, pairs
        )
        # The spread of two values follows from their mean.
        profiles.spread_gain[self._two_valued[pairs.y] | self._mean_alone] = 0
        return profiles

    def _curves(self, scored: Scored) -> _Reading:
        pairs, own = scored.pairs, self._profiles(scored.pairs)
        codes, share = _label(own, scored.r2), _spread_share(own, scored)
        if not self._either_way:
            return _Reading(codes, np.zeros(pairs.size, np.bool_), share)
        other = self._profiles(pairs.swapped())
        other_codes = _label(other, scored.r2)
        # The direction in which the mean explains more leads, and gives way only if it turns.
        turned = other.explained > own.explained + 1e-9
        lead, second = (Profiles(*np.where(way, other, own)) for way in (turned, ~turned))
        lead_codes, second_codes = np.where(turned, other_codes, codes), np.where(turned, codes, other_codes)
        simpler = _is_monotone(second_codes) & (second.explained >= _AS_GOOD * lead.explained)
        lead_pairs, as_given = pairs.turned(turned), turned == scored.backward
        gain, second_gain = (
            _loss(scored.r2) + way.mean_gain + way.spread_gain + 1e-12 for way in (lead, second)
        )
        likeness = _funnel_likeness(
            second_gain / gain, lead.middle_noise, *_peaks(self._block)[np.array(lead_pairs)]
        )
        # A weak U and a weak funnel can be the very same thing. Then y is taken as the response.
        likeness += np.where(as_given, -1, _LEAN_BACK) * (_WEAK_GAIN - gain).clip(0)
        # So it is for two classes, whose share must turn if one has the wider spread.
        sideways = np.where(
            self._two_valued[lead_pairs.y],
            ~as_given & (second_gain > gain / 2),
            (second_codes == SPREAD_ONLY) & (likeness > _FUNNEL),
        )
        turned ^= np.isin(lead_codes, (U_OR_HUMP, OSCILLATING)) & (simpler | sideways)
        turned &= other_codes != codes
        share = np.where(turned, _spread_share(other, scored), share)
        return _Reading(np.where(turned, other_codes, codes), turned, share)

    def _divide_by_classes(self, scored: Scored, divided: Flags, reading: _Reading) -> None:
        """Between classes and a number, the spread is that of the number."""
        engine, (pairs, _, statistic, _) = self._engine, scored
        x_classes, y_classes = (engine.holds_classes[side] for side in pairs)
        reading.spread_share[x_classes | y_classes] = 0
        which = divided | (reading.codes == SPREAD_ONLY)
        which &= (x_classes != y_classes) & (x_classes | self._either_way)
        if (which := which & ~np.isin(reading.codes, (U_OR_HUMP, OSCILLATING))).any():
            pairs, statistic = pairs.turned(y_classes).take(which), statistic[which]
            _, adjusted, spread = (part[:, 0] for part in fit_levels(engine, pairs, None))
            # What the number shows of the classes beyond their means and spreads counts for the mean.
            entropy = engine.classes.entropy[pairs.x] / self._block.n_rows
            shown = np.minimum(_loss(statistic), 2 * statistic * entropy)
            reading.spread_share[which] = spread / np.maximum(_loss(adjusted) + spread, shown / 2)


def _label(profiles: Profiles, r2: Floats) -> Codes:
    mean = _loss(r2) + profiles.mean_gain
    mean_share = mean / (mean + profiles.spread_gain + 1e-12)
    flat = (mean < _loss(np.array(_FLAT_MEAN))) & (mean_share < _MINOR_MEAN)
    flat |= (profiles.swings == 0) & (mean_share < 0.5)
    broad, plain = profiles.against >= _BROAD_TURN, profiles.explained >= _PLAIN_CURVE
    limit = np.select(
        [broad & plain, broad & (profiles.swings > 2)], [_PLAIN_MONOTONE, _WAVE_MONOTONE], _MONOTONE
    )
    turns = (profiles.swings > 1) & (profiles.monotone < limit)
    return np.select(
        [flat & (profiles.spread_gain > 0), turns & (profiles.swings > 2), turns, profiles.trend > 0],
        [SPREAD_ONLY, OSCILLATING, U_OR_HUMP, INCREASING],
        DECREASING,
    ).astype(np.uint8)


def _is_monotone(codes: Codes) -> Flags:
    return (codes == INCREASING) | (codes == DECREASING)


def _spread_share(profiles: Profiles, scored: Scored) -> Floats:
    """One line counts for the mean, and the rest of the statistic is divided as the bins' gains are."""
    beyond_line = 1 - _loss(scored.r2) / (_loss(scored.statistic) + 1e-300)
    return beyond_line * profiles.spread_gain / (profiles.mean_gain + profiles.spread_gain + 1e-300)


def _funnel_likeness(side_share: Floats, middle_noise: Floats, x_peak: Floats, y_peak: Floats) -> Floats:
    """A funnel on its side looks like a U, and may even score higher that way round.

    Unlike a true U, it fits nearly as well as a change of spread, its middle is filled with points, and
    its predictor, being a mixture of wide and narrow spreads, has the sharper peak. The weights are those
    of a logistic regression on simulated pairs.
    """
    return side_share + 0.42 * middle_noise.clip(0, _MOST_MIDDLE_NOISE) + 3.3 * x_peak - 1.4 * y_peak


def _peaks(block: Block) -> Floats:
    """How much narrower than a normal's the middle third of each column is, against its shorter tail."""
    ordered, tenth, third = block.sorted.values, block.n_rows // 10, block.n_rows // 3
    with np.errstate(all="ignore"):
        median = ordered[:, block.n_rows // 2] / 2 + ordered[:, -1 - block.n_rows // 2] / 2
        tail = np.minimum(median - ordered[:, tenth], ordered[:, -1 - tenth] - median)
        peaks = 1 / 3 - (ordered[:, -1 - third] - ordered[:, third]) / (2 * tail)
    return np.where(np.isfinite(peaks), peaks.clip(-0.15), 0)


@reordering_kernel
def _find_rising(predictors: Floats, responses: Floats, xs: Ints, ys: Ints, rising: Flags) -> None:
    for pair in range(len(xs)):
        x, y = predictors[xs[pair]], responses[ys[pair]]
        sum_x = sum_y = products = 0.0
        for row in range(len(x)):
            sum_x, sum_y, products = sum_x + x[row], sum_y + y[row], products + x[row] * y[row]
        rising[pair] = products > sum_x * sum_y / len(x)
