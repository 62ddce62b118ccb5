"""A slice of benchmarks/findings.py: real fits to simulated tables."""

import numpy as np
import pytest

import foretell as ft
from benchmarks.findings import FAULTS, trial


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found(fault):
    kind, families = FAULTS[fault]
    family = "poisson" if "poisson" in families else families[0]
    assert all(kind in found for found in trial(family, fault, rows=500, sets=2))


def test_sound_models_raise_few_alarms():
    cases = [("gaussian", False), ("poisson", False), ("bernoulli", False), ("gaussian", True)]
    found = [kinds for family, grouped in cases for kinds in trial(family, None, rows=100, sets=15, grouped=grouped)]
    assert np.mean([bool(kinds) for kinds in found]) <= 0.05


def test_group_slopes_along_an_alternating_column_are_no_dependence():
    rng, group, x = np.random.default_rng(0), np.arange(600) // 6, np.arange(600) % 2
    y = rng.normal(0, 2, 100)[group] + rng.normal(0, 4, 100)[group] * x + rng.normal(size=600)
    assert ft.fit("y ~ x + (1 + x | g)", {"y": y, "x": x, "g": group}, family="gaussian").check() == []


def test_school_absences_are_too_spread_for_poisson():
    model = ft.fit("Days ~ Eth + Sex + Age + Lrn", "examples/quine.csv", family="poisson")
    # The table is sorted by the outcome within each kind of child, which is no finding.
    (finding,) = model.check()
    assert finding.kind == "overdispersion"
    assert "negative_binomial" in finding.advice
