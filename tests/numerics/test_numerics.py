import itertools
from collections import Counter

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from gsquared.numerics import compiler
from gsquared.numerics.logexp import exp2, log2, log2_1p
from gsquared.numerics.shuffling import inverted, random_orders
from gsquared.numerics.simd import load, store
from gsquared.numerics.sorting import sort_columns, tie_patterns


@numba.njit
def log_and_exp(values, powers, lanes):
    for at in range(0, len(values), lanes):
        store(values, at, log2(load(values, at)))
        store(powers, at, exp2(load(powers, at)))


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-5), (np.float64, 1e-9)])
def test_vector_log_and_exp(dtype, error, rng):
    values = np.exp(rng.normal(size=4096) * np.repeat([1e-3, 0.3, 1, 15], 1024)).astype(dtype)
    powers = rng.uniform(-100, 100, 4096).astype(dtype)
    expected = np.log2(values.astype(float)), np.exp2(powers.astype(float))
    log_and_exp(values, powers, 64 // values.itemsize)
    np.testing.assert_allclose([values, powers], expected, rtol=error)


@numba.njit
def log_of_one_more(values):
    store(values, 0, log2_1p(load(values, 0)))


def test_vector_log_keeps_the_digits_of_small_excesses():
    values = np.array(
        [-0.999, -0.5, -0.3, -0.29, -1e-4, -1e-9, 0, 1e-12, 1e-7, 0.01, 0.41, 0.42, 1, 7, 1e3, 1e9],
        np.float32,
    )
    expected = np.log1p(values.astype(float)) / np.log(2)
    log_of_one_more(values)
    np.testing.assert_allclose(values, expected, rtol=1e-5)


def test_every_order_is_equally_likely_and_can_be_undone():
    orders = random_orders(np.arange(48_000, dtype=np.uint64), 4)
    counts = Counter(map(tuple, orders.tolist()))
    assert chisquare([counts[order] for order in itertools.permutations(range(4))]).pvalue > 0.001
    assert np.array_equal(inverted(orders), orders.argsort(axis=1))


def test_tie_keys_are_equal_exactly_when_the_patterns_are():
    steps = np.array(list(itertools.product([0.0, 1.0], repeat=10)))
    ordered = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0)))
    ties = tie_patterns(ordered)
    assert len(set(ties.key)) == len(ordered) and ties.key[-1] == 0
    assert np.array_equal(tie_patterns(np.exp(ordered)).key, ties.key)
    assert ties.largest.tolist() == [max(Counter(row).values()) for row in ordered]
    assert ties.distinct.tolist() == [len(set(row)) for row in ordered]


def test_a_change_two_imports_away_renews_the_compile_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "_SOURCE_ROOT", tmp_path)
    (package := tmp_path / "gsquared").mkdir()
    (package / "top.py").write_text("from gsquared.middle import f\n")
    (package / "middle.py").write_text("from gsquared import bottom\n")
    digests = set()
    for version in "a = 1", "a = 2":
        (package / "bottom.py").write_text(version)
        compiler.source_digest.cache_clear()
        compiler._read.cache_clear()
        digests.add(compiler.source_digest(package / "top.py"))
    assert len(digests) == 2


@given(seed=st.integers(0, 2**32), odd=st.lists(st.floats(), max_size=20), rows=st.integers(0, 300))
def test_sorting_agrees_with_numpy_even_when_only_the_last_bits_differ(seed, odd, rows):
    noise = np.random.default_rng(seed).normal(size=rows)
    values = np.array(
        [[*column, *odd] for column in (noise, 1 + 1e-14 * noise, noise.round(), 1e-320 * noise)]
    )
    order, ordered = sort_columns(values)
    assert np.array_equal(ordered, np.sort(values), equal_nan=True)
    assert np.array_equal(np.take_along_axis(values, order, axis=1), ordered, equal_nan=True)
    assert (np.sort(order) == np.arange(values.shape[1])).all()
