"""ACE, its smoother and the joint distribution function, written slowly from their definitions."""

import numpy as np

SPANS = np.array([0.05, 0.2, 0.5])


def running_line(x, span):
    """The matrix that takes responses to fits, averaged over the orders of ties, and each 1 - leverage."""
    n, order = len(x), np.argsort(x)
    s = x[order]
    half = max(2, int(span * n / 2 + 0.5 + 1e-9))
    low, high = n // 4 - 1, 3 * (n // 4) - 1
    while s[low] == s[high] and (low > 0 or high < n - 1):
        low, high = max(low - 1, 0), min(high + 1, n - 1)
    hat = np.zeros((n, n))
    for j in range(n):
        first = min(max(j - half, 0), n - 2 * half - 1)
        window = order[first : first + 2 * half + 1]
        shifted = x[window] - s[j]
        gaps = shifted - shifted.mean()
        sloped = gaps @ gaps > (0.001 * (s[high] - s[low])) ** 2
        hat[order[j], window] = 1 / len(window) - (shifted.mean() * gaps / (gaps @ gaps) if sloped else 0)
    pool = (x[:, None] == x) / (x[:, None] == x).sum(axis=1)
    return pool @ hat @ pool, 1 - pool @ np.diag(hat)


def smoother(x):
    (narrow, middle, _), slacks = lines = list(zip(*(running_line(x, span) for span in SPANS), strict=True))

    def smooth(r):
        fits = np.array([line @ r for line in lines[0]])
        errors = np.abs(r - fits) / np.where(np.array(slacks) > 1e-9, slacks, np.inf) @ middle.T
        chosen = np.empty(len(x))
        for j, error in enumerate(errors.T):
            best = np.flatnonzero(error <= error.min() + 1e-11)[0]
            chosen[j] = SPANS[best]
            if error[best] + 1e-11 < error[2]:
                chosen[j] += (0.5 - chosen[j]) * np.clip(error[best] / (error[2] or 1), 0, 10) ** 5
        return narrow @ [
            np.interp(span, SPANS, fit) for span, fit in zip(middle @ chosen, fits.T, strict=True)
        ]

    return smooth


def ace(X, y):
    X = X.reshape(len(y), -1)
    smoothers, smooth_y = [smoother(column) for column in X.T], smoother(y)
    theta, centred = (y - y.mean()) / y.std(), X - X.mean(axis=0)
    phi = centred * np.linalg.lstsq(centred, theta, rcond=None)[0]
    rsq, history = 0, []
    while len(history) < 3 or (np.ptp(history[-3:]) > 0.01 and len(history) < 20):
        for _ in range(20):
            opening = rsq
            for j, smooth in enumerate(smoothers):
                target = theta - np.delete(phi, j, axis=1).sum(axis=1)
                candidate = smooth(target) - smooth(target).mean()
                if (score := 1 - np.mean((target - candidate) ** 2)) > rsq:
                    rsq, phi[:, j] = score, candidate
            if len(smoothers) == 1 or rsq - opening <= 0.01:
                break
        if (smoothed := smooth_y(phi.sum(axis=1))).std() > 1e-10:
            theta = (smoothed - smoothed.mean()) / smoothed.std()
        history.append(rsq := 1 - np.mean((theta - phi.sum(axis=1)) ** 2))
    return max(rsq, 0)


def joint_counts(X):
    X = X.reshape(len(X), -1)
    return np.array([(row >= X).all(axis=1).sum() for row in X])
