"""Choose the kind of solution that a model has, and fit it."""

from foretell.errors import InputError
from foretell.formula.totals import Totals, add_up
from foretell.inference.rows import Rows, training_rows
from foretell.inference.setup import Setup
from foretell.inference.solutions.fitted import Counts, Fitted
from foretell.priors.stated import coefficient_names, find
from foretell.tables.source import Source


def is_linear(setup: Setup) -> bool:
    """Whether the posterior is normal given sigma, with no other hyperparameter."""
    found = (find(setup.stated, coefficient_names(name)) for name in setup.design.names)
    is_heavy = any(entry and entry[1].law == "student_t" for entry in found)
    return setup.family.normal and not setup.design.factors and not is_heavy


def solve(setup: Setup, source: Source, totals: Totals | None = None) -> tuple[Fitted, Counts]:
    """Fit a model to `source`, whose `totals` may be known already. Only the code that it needs is loaded."""
    if setup.is_conjugate:
        from foretell.inference.solutions.conjugate import Conjugate

        return Conjugate.fit(setup, totals or add_up(setup.design, source)[1], source)
    return solve_regression(setup, training_rows(setup, source))


def solve_regression(setup: Setup, rows: Rows) -> tuple[Fitted, Counts]:
    """Fit a model whose priors are on its coefficients."""
    if is_linear(setup) and setup.method in {"auto", "exact"}:
        from foretell.inference.solutions.linear import Linear

        return Linear.fit(setup, rows)
    if setup.method == "exact":
        raise InputError(
            "method 'exact' needs a gaussian or lognormal regression with normal priors and no grouping terms, "
            "or y ~ 1 with a conjugate prior; use method 'auto'"
        )
    from foretell.inference.solutions.approximate import Approximate

    return Approximate.fit(setup, rows)
