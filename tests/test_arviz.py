import numpy as np
import pytest

import foretell as ft

az = pytest.importorskip("arviz")
from foretell.arviz import convert  # noqa: E402


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")  # sleepstudy has outliers
@pytest.mark.parametrize(
    ("formula", "data", "family"),
    [
        ("log(dist) ~ I(speed / 10)", "cars", "gaussian"),
        ("Days ~ Eth + Age", "quine", "negative_binomial"),
        ("Reaction ~ Days + (1 | Subject)", "sleepstudy", "gaussian"),
    ],
)
def test_arviz_agrees_with_the_model(formula, data, family):
    model = ft.fit(formula, f"examples/{data}.csv", family=family)
    tree, ours = convert(model), model.summary()
    theirs = az.summary(tree, kind="stats", round_to="none")
    names = [name.replace("/", "∕") for name in ours["parameter"]]
    assert (np.abs(theirs.loc[names, "mean"].to_numpy() - ours["mean"].to_numpy()) < 0.1 * ours["sd"].to_numpy()).all()
    assert az.loo(tree).elpd == pytest.approx(model.loo().elpd, abs=0.7)
