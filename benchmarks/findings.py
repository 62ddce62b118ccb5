"""Measure how often `check()` cries wolf, and how often it finds a planted fault.

python -m benchmarks.findings [--sets 200] [--rows 500] [--family poisson]
"""

import argparse
import warnings
from collections import Counter

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, ndtr
from scipy.stats import binom, gamma, nbinom, poisson, t

import foretell as ft

TRIALS = 30
GROUP_SIZE = 10

# For each family: the outcome from a linear predictor and standard normal noise, the intercept, and σ,
# the step in the linear predictor that moves the outcome by about one standard deviation.
FAMILIES = {
    "gaussian": (lambda eta, z: eta + z, 0.0, 1.0),
    "student_t": (lambda eta, z: eta + t.ppf(ndtr(z), 5), 0.0, 1.29),
    "lognormal": (lambda eta, z: np.exp(eta + 0.5 * z), 1.0, 0.5),
    "gamma": (lambda eta, z: gamma.ppf(ndtr(z), 5) * np.exp(eta) / 5, 1.0, 0.45),
    "bernoulli": (lambda eta, z: (ndtr(-z) < expit(eta)).astype(float), 0.0, 1.81),
    "binomial": (lambda eta, z: binom.ppf(ndtr(z), TRIALS, expit(eta)), -0.4, 0.37),
    "poisson": (lambda eta, z: poisson.ppf(ndtr(z), np.exp(eta)), 1.6, 0.45),
    "negative_binomial": (lambda eta, z: nbinom.ppf(ndtr(z), 5, 5 / (5 + np.exp(eta))), 1.8, 0.6),
}

# Each fault, the finding it should raise, and the families in which it is a fault.
FAULTS = {
    "variance doubled": ("overdispersion", ["binomial", "poisson"]),
    "variance halved": ("underdispersion", ["binomial", "poisson", "negative_binomial"]),
    "15% extra zeros": ("excess_zeros", ["binomial", "poisson", "negative_binomial"]),
    "t(3) noise": ("heavy_tails", ["gaussian", "lognormal"]),
    "a 6σ row": ("outliers", ["gaussian", "lognormal", "gamma", "binomial", "poisson", "negative_binomial"]),
    "a 0.5σ curve": ("nonlinearity", list(FAMILIES)),
    "a 1σ drift": ("drift", list(FAMILIES)),
    "serial correlation 0.3": ("serial_dependence", list(FAMILIES)),
}


def simulate(family, fault, rows, rng, *, grouped=False):
    """Return a table from the family, with the fault planted in it if there is one."""
    outcome, intercept, sigma = FAMILIES[family]
    x, other, z = rng.normal(size=(3, rows))
    group = np.arange(rows) // GROUP_SIZE
    if fault == "a 1σ drift":  # groups that follow one another would absorb it in their effects
        group = rng.permutation(group)
    eta = intercept + sigma * (0.4 * x - 0.2 * other + 0.5 * grouped * rng.normal(size=rows)[group])
    match fault:
        case "t(3) noise":
            z = rng.standard_t(3, rows)
        case "a 6σ row":  # as rare as six standard deviations of a normal law
            z[rng.integers(rows)] = 6
        case "a 0.5σ curve":  # a parabola whose standard deviation is 0.5σ
            eta -= 0.5 * sigma * (x**2 - 1) / np.sqrt(2)
        case "a 1σ drift":
            eta += sigma * np.linspace(-0.5, 0.5, rows)
        case "serial correlation 0.3":
            # Cutting normal noise into yes and no weakens a correlation r to 2 asin(r) / π.
            r = np.sin(0.3 * np.pi / 2) if family == "bernoulli" else 0.3
            z = lfilter([np.sqrt(1 - r**2)], [1, -r], z)
    y = outcome(eta, z)
    match fault:
        case "variance doubled" | "variance halved":
            y = _rescaled_counts(family, eta, rng, doubled=fault == "variance doubled")
        case "15% extra zeros":
            y[rng.random(rows) < 0.15] = 0
    return {"y": y, "x": x, "other": other, "group": group, "trials": np.full(rows, TRIALS)}


def _rescaled_counts(family, eta, rng, *, doubled):
    """Counts with the usual mean, and twice or half the variance of a binomial or a Poisson count."""
    if family == "binomial" and doubled:
        return rng.binomial(TRIALS, rng.beta((TRIALS - 2) * expit(eta), (TRIALS - 2) * expit(-eta)))
    if family == "binomial":
        urn = 2 * TRIALS - 1
        good = (urn * expit(eta) + rng.random(eta.size)).astype(int)
        return rng.hypergeometric(good, urn - good, TRIALS)
    mean = np.exp(eta)
    if doubled:
        return rng.negative_binomial(mean, 0.5)
    return rng.binomial(tries := np.ceil(2 * mean).astype(int), mean / tries)


def kinds_found(table, family, *, grouped=False):
    """Fit the family to a simulated table, and return the kinds of finding."""
    formula = "y ~ x + other" + " + (1 | group)" * grouped
    model = ft.fit(formula, table, family=family, trials="trials" if family == "binomial" else None)
    return {finding.kind for finding in model.check()}


def trial(family, fault, rows, sets, *, grouped=False):
    """Return the kinds found in each of `sets` simulated tables."""
    tables = (simulate(family, fault, rows, np.random.default_rng(seed), grouped=grouped) for seed in range(sets))
    return [kinds_found(table, family, grouped=grouped) for table in tables]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200, help="sound tables per line; a quarter as many per fault")
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--family", choices=FAMILIES, action="append")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ft.AccuracyWarning)
    for family in options.family or FAMILIES:
        for grouped in (False, True):
            sound = trial(family, None, options.rows, options.sets, grouped=grouped)
            alarms = Counter(kind for kinds in sound for kind in kinds)
            print(f"{family}{', grouped' * grouped}: false alarms {np.mean([*map(bool, sound)]):.1%} {dict(alarms)}")
            for fault, (kind, families) in FAULTS.items():
                if family in families:
                    found = trial(family, fault, options.rows, max(options.sets // 4, 1), grouped=grouped)
                    print(f"    {fault}: found in {np.mean([kind in kinds for kinds in found]):.0%}", flush=True)


if __name__ == "__main__":
    main()
