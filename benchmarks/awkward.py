"""Shapes of data that the main jobs do not have, each beside the fastest peer or a floor."""

from itertools import product

import numpy as np
import polars as pl

import foretell as ft
from benchmarks.calls import KINDS, tables
from benchmarks.harness import Row, agree, costs, duration, faster, job
from benchmarks.simulated import (
    OWN,
    checked,
    design_matrix,
    fit_linear,
    fit_poisson,
    linear_table,
    moments,
    outcomes,
    poisson_table,
)


def _glum(X, y, family="poisson"):
    """Its coefficients after the intercept, with their covariance computed too."""
    from glum import GeneralizedLinearRegressor

    fit = GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True).fit(X, y)
    fit.covariance_matrix(X, y, robust=False, expected_information=True)
    return fit.coef_


def _beside_glum(scale, work, formula, table, X, family, name, place):
    """The coefficient `name` is at `place` among glum's."""
    ours = scale.time(lambda: checked(ft.fit(formula, table, family=family)), 3)
    theirs = scale.time(lambda: _glum(X, table["y"].to_numpy(), family), 3)
    mean, sd = moments(ours.answer, [name])
    agree("coefficients, in standard deviations,", mean / sd, theirs.answer[place] / sd, 0.3)
    return faster(work, ours.seconds, "glum with its covariance", theirs.seconds, 2)


@job
def categories(scale):
    for family, rows in (("gaussian", 500_000), ("poisson", 500_000), ("poisson", 20_000)):
        rng, rows = np.random.default_rng(0), scale.rows(rows)
        levels = min(500, rows // 40)
        x, shop = rng.standard_normal(rows), rng.integers(levels, size=rows)
        y = outcomes(family, 1 + 0.3 * x + 0.4 * rng.standard_normal(levels)[shop], OWN, rng)
        table = pl.DataFrame({"x": x, "shop": shop.astype(str), "y": y}).cast({"shop": pl.Categorical})
        X, work = table.drop("y").to_pandas(), f"A {family} fit, {rows:,} rows, {levels} categories"
        yield _beside_glum(scale, work, "y ~ x + shop", table, X, family, "x", 0)


@job
def wide(scale):
    rows = scale.rows(50_000)
    for family, table in (("gaussian", linear_table), ("poisson", poisson_table)):
        table = table(rows, columns := min(500, rows // 100))
        work = f"A {family} fit, {rows:,} × {columns}"
        yield _beside_glum(scale, work, "y ~ .", table, design_matrix(table), family, "x0", 0)


@job
def splines(scale):
    from formulaic import model_matrix

    rng, rows = np.random.default_rng(0), scale.rows(500_000)
    x, u, v = rng.uniform(-2, 2, (3, rows))
    table = pl.DataFrame({"x": x, "u": u, "v": v, "y": rng.poisson(np.exp(0.3 * x + np.sin(2 * u) + np.cos(v)))})
    terms, frame = "x + bs(u, df=12) + bs(v, df=12)", table.to_pandas()
    ours = scale.time(lambda: checked(ft.fit(f"y ~ {terms}", table, family="poisson")), 3)
    theirs = scale.time(lambda: _glum(model_matrix(terms, frame).to_numpy()[:, 1:], frame["y"]), 1)
    agree("slopes", ours.answer.parameter("x").mean(), theirs.answer[0], 1e-4)
    yield faster(f"Poisson fit, {rows:,} rows, two splines", ours.seconds, "formulaic and glum", theirs.seconds, 2)


@job
def pandas_frames(scale):
    rows = scale.rows(1_000_000)
    for name, make, fit in (("Linear", linear_table, fit_linear), ("Poisson", poisson_table, fit_poisson)):
        table = make(rows)
        frame = table.to_pandas()
        ours, floor = scale.time(lambda f=fit, t=frame: f(t), 3), scale.time(lambda f=fit, t=table: f(t), 3)
        agree("slopes", moments(ours.answer, ["x0"]), moments(floor.answer, ["x0"]), 1e-9)
        yield costs(f"{name} fit from pandas, {rows:,} rows", ours.seconds, "From Polars", floor.seconds, 1.5)


@job
def many_regressions(scale):
    import statsmodels.api as sm

    peers = {
        "gaussian": lambda y, X: sm.OLS(y, X).fit(),
        "poisson": lambda y, X: sm.Poisson(y, X).fit(disp=False),
        "bernoulli": lambda y, X: sm.GLM(y, X, sm.families.Binomial()).fit(),
        "negative_binomial": lambda y, X: sm.NegativeBinomial(y, X).fit(disp=False),
        "gamma": lambda y, X: sm.GLM(y, X, sm.families.Gamma(sm.families.links.Log())).fit(),
    }
    groups, size = scale.rows(10_000) // (20 if scale.quick else 1), 30
    for family, their_fit in peers.items():
        rng = np.random.default_rng(0)
        x = rng.standard_normal(groups * size)
        y = outcomes(family, 0.5 + 0.3 * x, OWN, rng)
        table = pl.DataFrame({"x": x, "group": np.arange(groups).repeat(size), "y": y})
        some = [(y[at : at + size], sm.add_constant(x[at : at + size])) for at in range(0, 100 * size, size)]

        def our_fit(table=table, family=family):
            return ft.fit("y ~ x", table, family=family, by="group")

        ours = scale.time(our_fit, 1, warm_up=lambda fit=our_fit, table=table: fit(table[: 100 * size]))
        theirs = scale.time(lambda fit=their_fit, some=some: [fit(*pair).params[1] for pair in some], 1)
        agree("slopes, at the median,", np.median(ours.answer.parameter("x")[:100].mean() - theirs.answer), 0, 0.03)
        work = f"{groups:,} {family} regressions of {size} rows"
        yield faster(work, ours.seconds, "statsmodels in a loop, scaled from 100", theirs.seconds * groups / 100, 2)
        new = table[::size]
        for name, call in {
            "intervals": lambda law: law.interval(),
            "total": lambda law: law.total().interval(),
        }.items():
            found = scale.time(lambda call=call, new=new, model=ours.answer: call(model.predict(new)), 1, lambda: None)
            yield Row(f"Their next rows: {name}", duration(found.seconds))


@job
def extreme_outcomes(scale):
    """Intervals where a walk is too long or there is none, beside SciPy's for the plug-in law."""
    from scipy import stats

    rng, rows = np.random.default_rng(0), scale.rows(200_000)
    x = rng.standard_normal(rows)
    cases = {
        "Counts near a million": ("poisson", 14.0, lambda mean, _: stats.poisson(mean)),
        "Overdispersed counts": (
            "negative_binomial",
            1.0,
            lambda mean, shape: stats.nbinom(shape, shape / (shape + mean)),
        ),
        "Skewed amounts": ("gamma", 1.0, lambda mean, shape: stats.gamma(shape, scale=mean / shape)),
        "Heavy tails": ("student_t", 1.0, lambda mean, sigma, df: stats.t(df, mean, sigma)),
    }
    for name, (family, level, plug_in) in cases.items():
        table = pl.DataFrame({"x": x, "y": outcomes(family, level + 0.3 * x, OWN, rng)})
        model = checked(ft.fit("y ~ x", table, family=family))
        their_law = plug_in(model.predict(table).mean(), *(model.summary()["mean"].to_list()[2:] or [None]))
        ours = scale.time(lambda model=model, table=table: model.predict(table).interval(), 3)
        theirs = scale.time(lambda law=their_law: law.interval(0.95), 1)
        agree("widths, at the median,", np.median(np.subtract(*ours.answer) / np.subtract(*theirs.answer)), 1, 0.02)
        yield faster(
            f"{name}: intervals, {rows:,} rows", ours.seconds, "SciPy, without parameter uncertainty", theirs.seconds, 2
        )


@job
def totals(scale):
    """The floor is what any sampler's user pays after the fit: a thousand draws of every row."""
    rows = scale.rows(100_000)
    for family, kind in product(("gaussian", "poisson", "bernoulli", "lognormal", "student_t"), ("plain", "groups")):
        train, new = tables(family, kind, 10 * rows)
        model = ft.fit(KINDS[kind][0], train[: rows // 20].with_columns(pl.col("group") % 200), family=family)
        law = model.predict(new)
        ours = scale.time(lambda law=law: law.total().interval(0.5), 1)
        theirs = scale.time(
            lambda law=law: np.concatenate([law.rvs(50, seed).sum(axis=1) for seed in range(20)]), 1, lambda: None
        )
        agree("quartiles", np.mean(theirs.answer[:, None] <= ours.answer, axis=0), (0.25, 0.75), 0.05)
        work = f"Total of {rows:,} {family} rows{' in unseen groups' * (kind == 'groups')}"
        yield faster(work, ours.seconds, "1,000 draws of each row", theirs.seconds)
