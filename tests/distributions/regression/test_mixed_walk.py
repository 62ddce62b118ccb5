import numpy as np
import pytest

from foretell.distributions import search
from foretell.distributions.regression import mixed_walk
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.compound import Compound
from foretell.families import FAMILIES

ROWS, NODES = 3000, 4


def random_law(family, skewed):
    rng = np.random.default_rng(0)
    centre, sd = rng.normal(1, 2.5, ROWS), 10 ** rng.uniform(-3, 0.3, ROWS)
    skew = rng.uniform(-0.8, 0.8, (NODES, ROWS)) if skewed else None
    eta = Bell.skewed(centre + sd * rng.normal(0, 0.3, (NODES, ROWS)), sd * rng.uniform(0.7, 1.3, (NODES, 1)), skew)
    own = {"shape": 10 ** rng.uniform(-1, 7, ROWS) * rng.uniform(0.5, 2, (NODES, 1))}
    likelihood = FAMILIES[family].given(own, np.floor(10 ** rng.uniform(-0.1, 2.7, ROWS)))
    return Compound(likelihood, rng.dirichlet(np.ones(NODES))[:, None], eta)


@pytest.mark.parametrize("family", ["poisson", "negative_binomial", "binomial"])
@pytest.mark.parametrize("skewed", [False, True])
@np.errstate(all="ignore")
def test_the_walk_settles_most_rows_and_agrees_with_the_search(family, skewed):
    law, levels = random_law(family, skewed), np.array([0.005, 0.3, 0.5, 0.975])
    searched = search.quantile(law, levels[:, None], upper=False)
    walked = mixed_walk.walked(law.likelihood, law.weights, law.eta, levels, searched[-1])
    assert np.isnan(walked).mean() < 0.25
    np.testing.assert_array_equal(walked[~np.isnan(walked)], searched[~np.isnan(walked)])
    # The kernel is compiled now, so the public calls walk too.
    np.testing.assert_array_equal([law.ppf(0.005), law.isf(0.7), law.median(), law.interval()[1]], searched)
