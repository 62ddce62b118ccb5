"""Time every public call of a formula model, for every family and kind of model, and print a Markdown table.

Run as `python -m benchmarks.calls [rows [family or kind ...]]`. The model is fitted to that many rows and predicts a
tenth as many. Each figure is one call in milliseconds, on a model and a prediction that have done nothing before.
"""

import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import foretell as ft
from benchmarks.simulated import GROUP_SIZE, OWN, TRIALS, outcomes
from foretell.families import FAMILIES

KINDS = {
    "plain": ("y ~ x + w + kind", None),
    "groups": ("y ~ x + w + kind + (1 | group)", None),
    "slopes": ("y ~ x + w + kind + (1 + x | group)", None),
    "by": ("y ~ x", "region"),
}
# Sums and searches cost many evaluations a row, so these calls get a tenth of the new rows.
OF_A_FEW = {
    "hdi": lambda law, _: law.hdi(),
    "mode": lambda law, _: law.mode(),
    "crps": lambda law, y: law.crps(y),
    "expect": lambda law, _: law.expect(np.abs),
}
OF_A_PREDICTION = {
    "interval": lambda law, _: law.interval(),
    "std": lambda law, _: law.std(),
    "cdf": lambda law, y: law.cdf(y),
    "density": lambda law, y: (law.logpmf if law.discrete else law.logpdf)(y),
    "100 draws": lambda law, _: law.rvs(100, 0),
    "total": lambda law, _: law.total().interval(),
}
OF_A_MODEL = {
    "predict_mean": lambda model, new: model.predict_mean(new).interval(),
    "summary": lambda model, _: model.summary(),
    "loo": lambda model, _: model.loo().elpd,
    "check": lambda model, _: model.check(),
    "sensitivity": lambda model, new: model.sensitivity(new.head(10)),
    "update": lambda model, new: model.update(new),
    "save, load": lambda model, _: _saved_and_loaded(model),
}


def _saved_and_loaded(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.foretell")
        return ft.load(path)


def tables(family, kind, rows):
    """Training rows and new ones. A region has 100 rows, up to 200 regions."""
    rng, size, groups = np.random.default_rng(0), rows + rows // 10, rows // GROUP_SIZE
    (x, w), group = rng.standard_normal((2, size)), rng.integers(groups, size=size)
    category, effects = rng.integers(4, size=size), rng.standard_normal((2, groups))[:, group]
    eta = 0.8 + 0.3 * x
    if kind != "by":
        eta += (
            0.1 * category - 0.2 * w + 0.5 * effects[0] * (kind != "plain") + 0.2 * effects[1] * x * (kind == "slopes")
        )
    columns = {"x": x, "w": w, "kind": np.array(list("abcd"))[category], "group": group, "n": np.full(size, TRIALS)}
    columns["region"] = rng.integers(np.clip(rows // 100, 2, 200), size=size)
    table = pl.DataFrame(columns | {"y": outcomes(family, eta, OWN, rng)})
    return table[:rows], table[rows:]


def _timed(call, *arguments):
    start = time.perf_counter()
    answer = call(*arguments)
    return 1e3 * (time.perf_counter() - start), answer


def milliseconds(family, kind, rows):
    """The time of each call."""
    (formula, by), (train, new) = KINDS[kind], tables(family, kind, rows)
    trials = "n" if family == "binomial" else None
    found, model = _timed(lambda: ft.fit(formula, train, family=family, trials=trials, by=by))
    yield found
    for calls, some in ((OF_A_PREDICTION, new), (OF_A_FEW, new.head(len(new) // 10))):
        for call in calls.values():
            yield _timed(lambda call=call, some=some: call(model.predict(some), some["y"]))[0]
    for call in OF_A_MODEL.values():
        yield _timed(call, model, new)[0]


def main():
    sys.modules["nutpie"] = None
    rows, names = int(sys.argv[1]) if sys.argv[1:] else 400, set(sys.argv[2:])
    columns = ["family", "model", "fit", *OF_A_PREDICTION, *OF_A_FEW, *OF_A_MODEL]
    print("| " + " | ".join(columns) + " |\n" + "| --- " * len(columns) + "|")
    list(milliseconds("poisson", "groups", 200))  # loads the libraries
    for kind, family in product(names & KINDS.keys() or KINDS, names & FAMILIES.keys() or FAMILIES):
        figures = (f"{figure:,.0f}" for figure in milliseconds(family, kind, rows))
        print("| " + " | ".join([f"`{family}`", kind, *figures]) + " |", flush=True)


if __name__ == "__main__":
    main()
