import numpy as np
import pytest
from scipy import special

from foretell.distributions import search
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.compound import Compound
from foretell.families import FAMILIES

ROWS, NODES = 400, 3


@pytest.mark.parametrize(
    ("family", "own", "width"),
    [
        ("gamma", {"shape": 0.3}, 1),
        ("gamma", {"shape": 400}, 0.05),
        ("student_t", {"sigma": 20, "df": 1.5}, 20),
        ("student_t", {"sigma": 1e-3, "df": 40}, 1e-3),
    ],
)
@pytest.mark.parametrize("q", [1e-9, 0.025, 0.3, 0.5])
@pytest.mark.parametrize("upper", [False, True])
def test_the_series_inverts_the_cdf_wherever_it_is_used(family, own, width, q, upper):
    rng = np.random.default_rng(0)
    sd = width * 10 ** rng.uniform(-4, -0.5, ROWS) * rng.uniform(0.8, 1.2, (NODES, 1))
    mean = rng.normal(size=ROWS) + sd * rng.normal(size=(NODES, ROWS)) * rng.random(ROWS) ** 3
    likelihood = FAMILIES[family].given({name: value * np.array([[0.9], [1], [1.1]]) for name, value in own.items()})
    law = Compound(likelihood, np.array([[0.2], [0.5], [0.3]]), Bell(mean, sd))
    x = law.isf(q) if upper else law.ppf(q)
    np.testing.assert_allclose(special.ndtri(law.sf(x) if upper else law.cdf(x)), special.ndtri(q), atol=1e-6)
    with np.errstate(all="ignore"):
        assert 0.1 < np.mean(x != search.quantile(law, np.asarray(q), upper)) < 0.95
