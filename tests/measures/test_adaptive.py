import itertools

import naive_g2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm
from tied_cases import null_rates

import gsquared as gs
from gsquared.measures.registry import get_measure

K = np.arange(1, 57)
FINE = (np.arange(400_000) + 0.5) / 400_000


def feature_integrals():
    """Each feature's running integral on a fine grid, or in closed form where it is unbounded."""
    ends = np.linspace(0, 1, len(FINE) + 1)
    edges = [np.exp(-side / width) for width in (0.01, 0.03, 0.09) for side in (FINE, 1 - FINE)]
    running = [np.append(0, ((edge - edge.mean()) / edge.std()).cumsum()) / len(FINE) for edge in edges]

    def integrals(u):
        z = norm.ppf(u).clip(-30, 30)
        cosines = [2**0.5 * np.sin(np.pi * k * u) / (np.pi * k) for k in K]
        rest = [-norm.pdf(z), -z * norm.pdf(z) / 2**0.5, *(np.interp(u, ends, part) for part in running)]
        return np.column_stack(cosines + rest)

    return integrals


INTEGRALS = feature_integrals()


def features(values):
    low, high = (values[:, None] > values).mean(axis=1), (values[:, None] >= values).mean(axis=1)
    return (INTEGRALS(high) - INTEGRALS(low)) / (high - low)[:, None]


def responses(values):
    z = naive_g2.margin(values, "normal")[0]
    square = z**2 - np.polyval(np.polyfit(z, z**2, 1), z)
    return z / z.std(), square / square.std() if len(set(values)) > 2 else 0 * z


def curve_priors(n):
    """(weight, whether smooth, variances), as the manual lists them."""
    usable = n // 2 >= K

    def cosines(total, profile):
        return np.append(total * profile * usable / (profile * usable).sum(), np.zeros(8))

    singles = zip([0.14, 0.04, 0.005, 0.005, 0.01, 0.01, 0.04, 0.04], [12, 16] + [18] * 6, strict=True)
    priors = [(w, i < 2, t * np.eye(64)[56 + i]) for i, (w, t) in enumerate(singles)]
    low = zip([0.2, 0.07, 0.04, 0.03, 0.03, 0.01, 0.02], [2, 3, 4, 6, 8, 12, 20], strict=True)
    priors += [(w, True, cosines(14 + c, np.exp(-((K / c) ** 2)))) for w, c in low]
    priors += [(0.07, True, cosines(20, K**-2.0)), (0.01, False, cosines(30, 1 / K))]
    priors += [(0.2 / c**1.5, False, cosines(20, norm.pdf(K, c, 0.9))) for c in range(3, min(n // 2, 42) + 1)]
    wide = [c for c in (4, 6, 9, 13, 19, 28, 42) if c <= n // 2]
    return priors + [(0.08 / c, False, cosines(26, norm.pdf(K, c, c / 4))) for c in wide]


def log_factor(z, variances):
    return (z**2 * variances / (1 + variances) - np.log1p(variances)).sum() / 2


def slow_pair(x, y):
    n, mixtures = len(x), []
    for predictor, response in (x, y), (y, x):
        for part, share in zip(responses(response), (0.43, 0.015), strict=True):
            z = features(predictor).T @ part / n**0.5
            terms = [
                (w if smooth or share > 0.1 else w / 10, log_factor(z, t)) for w, smooth, t in curve_priors(n)
            ]
            mixtures.append((share, terms))
    z, starts = features(x)[:, :16].T @ features(y)[:, :16] / n**0.5, [2, 3, 4, 5, 6, 7, 8, 10, 12, 14]
    same = [range(1, 3), range(1, 5), range(1, 9), range(1, 17), [2], [2, 4, 6]]
    boxes = [(w, band, band) for w, band in zip([0.02, 0.02, 0.007, 0.003, 0.02, 0.01], same, strict=True)]
    total = sum(1 / a for a in starts) ** 2
    boxes += [
        (0.03 / (a * b * total), range(a, a + 3), range(b, b + 3))
        for a, b in itertools.product(starts, starts)
    ]
    terms = []
    for weight, *bands in boxes:
        box = z[np.ix_(*([k - 1 for k in band if k <= n // 2] for band in bands))]
        if box.size:
            terms.append((weight, log_factor(box, np.full(box.shape, (16 + 2 * box.size**0.5) / box.size))))
    mixtures.append((0.11, terms))
    return logsumexp(
        [np.log(share * w / sum(w for w, _ in terms)) + v for share, terms in mixtures for w, v in terms]
    )


def slow_sets(xs, ys):
    n, count = xs.shape[1], len(xs) * len(ys)
    a, b = (np.array([responses(column)[0] for column in side]) for side in (xs, ys))
    redundancy = np.prod([(np.atleast_2d(np.corrcoef(side)) ** 2).sum() / len(side) for side in (a, b)])
    pairs = np.array([gs.score(x, y, "adaptive") for x in xs for y in ys])
    share, freedom = min(3 / count, 0.5), count / redundancy
    t = (6 + 3.5 * freedom**0.5) / freedom
    products = [
        log_factor(n**0.5 * np.corrcoef(first * second, response)[0, 1], 16)
        for side, other in ((a, b), (b, a))
        for first, second in itertools.combinations(side, 2)
        for response in other
    ]
    terms = [
        logsumexp(pairs) - np.log(count),
        np.log(1 - share + share * np.exp(pairs)).sum() / redundancy,
        (((a @ b.T) ** 2).sum() / n / redundancy * t / (1 + t) - freedom * np.log1p(t)) / 2,
        logsumexp(products) - np.log(len(products)),
    ]
    return logsumexp(terms, b=[0.15, 0.35, 0.4, 0.1])


@given(seed=st.integers(0, 2**32), n=st.integers(8, 120), step=st.sampled_from([1e-9, 0.3, 1.5]))
def test_a_pair_matches_its_definition(seed, n, step):
    x, noise = np.random.default_rng(seed).normal(size=(2, n))
    x, y = np.round(x / step), np.round((np.sin(3 * x) + noise) / step)
    if np.ptp(x) and np.ptp(y):
        assert gs.score(x, y, "adaptive") == pytest.approx(slow_pair(x, y), abs=1e-6)


def test_bins_at_large_n_change_little(rng):
    x, noise = rng.normal(size=(2, 700))
    for predictor in x, np.maximum(x, 0), x.round(1):
        y = np.sin(3 * predictor) + 2 * noise
        assert gs.score(predictor, y, "adaptive") == pytest.approx(slow_pair(predictor, y), rel=0.02)


@pytest.mark.parametrize("widths", [(3, 2), (1, 4), (40, 1)])
def test_sets_match_their_definition(widths, rng, monkeypatch):
    monkeypatch.setattr("gsquared.measures.adaptive.sets.MOST_FOR_PRODUCTS", 40)
    xs, ys = (rng.normal(size=(width, 30)) + rng.normal(size=30) for width in widths)
    ys[0] += xs[0] * xs[-1]
    assert gs.score(xs.T, ys.T, "adaptive") == pytest.approx(slow_sets(xs, ys), abs=1e-8)


def test_it_sees_a_circle_a_cross_and_a_checkerboard(rng):
    angle, x, sign = rng.uniform(0, 2 * np.pi, 200), rng.uniform(-1, 1, 200), rng.choice([-1, 1], 200)
    column = rng.integers(4, size=200)
    board = column + rng.random(200), 2 * rng.integers(2, size=200) + column % 2 + rng.random(200)
    for pair in (np.cos(angle), np.sin(angle)), (x, sign * x), board:
        assert gs.independence_test(*(pair + rng.normal(0, 0.1, (2, 200))), "adaptive").pvalue < 1e-4


def test_it_is_the_default_for_sets_and_names_the_columns_with_the_evidence(rng):
    x = dict(zip("abcdef", rng.normal(size=(6, 300)), strict=True))
    y = {"u": rng.normal(size=300), "v": x["b"] * x["c"] + np.cos(2 * x["e"]) + rng.normal(0, 0.3, 300)}
    result = gs.independence_test(x, y)
    assert result.measure == "adaptive" and result.pvalue < 1e-4
    assert set(result.details["x_columns"]) == {"b", "c", "e"} and result.details["y_columns"] == ["v"]
    assert gs.independence_test(x["a"], y["u"], "adaptive").details == {}


def test_groups_of_columns_are_screened_from_python_and_from_files(rng, tmp_path, run_cli):
    table = dict(zip("abcdef", rng.normal(size=(6, 100)), strict=True))
    table["d"] = table["a"] ** 2 + 0.3 * table["d"]
    table["c"][:10] = np.nan
    groups = {"first": ["a", "b"], "second": ["c", "d"], "third": ["e", "f", "absent"]}
    with pytest.warns(gs.TableWarning, match="'absent'"):
        frame = gs.screen(table, groups=groups)
    assert frame.select("x", "y", "n", "x_columns", "y_columns").row(0) == ("first", "second", 90, "a", "d")
    sets = ({name: table[name] for name in names} for names in ("ab", "cd"))
    assert frame["statistic"][0] == pytest.approx(gs.score(*sets, "adaptive"))
    np.savetxt(
        tmp_path / "table.csv",
        np.transpose([*table.values()]),
        delimiter=",",
        header=",".join(table),
        comments="",
    )
    (tmp_path / "sets.gmt").write_text(
        "".join(f"{name}\t\t" + "\t".join(of) + "\n" for name, of in groups.items())
    )
    (tmp_path / "sets.csv").write_text(
        "set,gene\n" + "".join(f"{name},{m}\n" for name in groups for m in groups[name])
    )
    for name in "sets.gmt", "sets.csv":
        assert gs.read_groups(tmp_path / name) == groups
        assert (
            "\nfirst,second,90," in run_cli("screen", tmp_path / "table.csv", "--groups", tmp_path / name).out
        )
    assert "a\n" in run_cli("test", tmp_path / "table.csv", "-x", "a,b", "-y", "c,d", "--resamples", 19).out


def test_renaming_labels_changes_nothing(rng):
    codes = rng.integers(4, size=80)
    y = rng.normal(size=80) + (codes == 2)
    values = [gs.score(np.array(names)[codes], y, "adaptive") for names in itertools.permutations("abcd")]
    assert np.ptp(values) == 0 and values[0] > 0


def test_more_columns_than_rows(rng):
    x, y = rng.normal(size=(2, 40, 120))
    y[:, 77] = x[:, 5] + 0.1 * y[:, 77]
    result = gs.independence_test(x, y, n_resamples=9)
    assert result.pvalue == 0.1 and result.details == {"x_columns": ["x[5]"], "y_columns": ["y[77]"]}


def test_mostly_zero_columns_get_no_pvalue_that_is_too_small(rng):
    _, ratios = null_rates(("80% zeros",) * 2, 225, rng, [0.05, 1e-3, 1e-4], 100_000, get_measure("adaptive"))
    assert (ratios <= 1.2).all()
