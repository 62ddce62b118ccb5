import numpy as np
import pytest

from foretell.inference.predictions.targets import Targets
from foretell.tables.source import open_table
from tests.models.cases import LEVELS, NEW, fit, table

PRIORS = {"coef": "normal(0, 1.3)", "sd": "half_normal(3)"}


@pytest.mark.parametrize(
    ("family", "formula", "method"),
    [
        ("poisson", "y ~ x", "variational"),
        ("bernoulli", "y ~ x", "importance"),
        ("gamma", "y ~ x + (1 | day)", "variational"),
        ("gaussian", "y ~ x + (1 + x | day) + (1 | h)", "auto"),
    ],
)
def test_a_tilt_changes_predictions_as_a_refit_does(family, formula, method):
    data = table(family, 600).with_columns(day=np.arange(600) % 40)
    if "|" in formula:
        data = data.with_columns(y=data["y"] * np.exp(0.4 * np.sin(data["day"].to_numpy())))
    model = fit(family, formula, data, priors=PRIORS if "|" in formula else {"coef": PRIORS["coef"]}, method=method)
    fitted, block = model._fitted, model._checks.holdout.block
    targets = Targets.of_table(
        fitted.setup, open_table(NEW.with_columns(day=np.array([0, 1, 2, 77, 78]))).collect(), "fitted"
    )
    points = fitted.predictive(targets).ppf(LEVELS)

    def cdf(solution):
        return solution.predictive(targets).cdf(points)

    same, tried = cdf(fitted.with_priors(fitted.priors, lambda: block)), []
    for owner in fitted.priors.owners:
        if (tilted := fitted.tilted(priors := fitted.priors.widened(owner, 0.5))) is not None:
            expected = cdf(fitted.with_priors(priors, lambda: block)) - same
            assert np.abs(cdf(tilted) - cdf(fitted) - expected).max() < 0.15 * np.abs(expected).max() + 2e-4
            tried.append(owner)
    assert len(tried) >= len(fitted.priors.owners) / 2


def test_a_prior_that_matters_is_not_tilted():
    fitted = fit("poisson", "y ~ x", table("poisson", 10), priors={"coef": "normal(0, 0.3)"})._fitted
    assert fitted.tilted(fitted.priors.widened("coef", 2.0)) is None
