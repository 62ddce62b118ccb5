"""Accuracy against independent answers: `python -m benchmarks.accuracy`.

The reference cases come from 40,000 draws of another sampler, and are read from `../shared/reference`.
"""

import csv
import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import stats

import foretell as ft

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"
FORCED = ("laplace", "variational", "importance")
LAWS = {
    "beta_binomial": lambda n, a, b: ft.BetaBinomial(a, b).predict(trials=n),
    "gamma_poisson": lambda shape, rate, exposure: ft.GammaPoisson(shape, rate).predict(exposure=exposure),
    "student_t": lambda df, centre, scale: ft.NormalInverseGamma(centre, 1, df / 2, scale**2 * df / 4).predict(),
    "normal": lambda mean, sd: ft.NormalNormal(mean, 0.6 * sd, 0.8 * sd).predict(),
    "lomax": lambda shape, scale: ft.GammaExponential(shape, scale).predict(),
}


def case_row(folder: Path) -> str:
    """The default fit's errors, then each forced route's error in the cdf, starred if it called itself doubtful."""
    case = json.loads((folder / "case.json").read_text())
    options = {name: case[name] for name in ("family", "priors", "trials", "exposure")}

    def fitted(method: str) -> tuple[ft.Model, ft.Predictive, str]:
        model = ft.fit(case["formula"], folder / "train.csv", method=method, **options)
        law = model.predict(folder / "new.csv")
        error = np.abs(law.cdf(case["at"]) - case["cdf"]).max()
        return model, law, f"{error:.4f}{'*' * (model.diagnostics.verdict == 'doubtful')}"

    model, law, error = fitted("auto")
    total = np.abs(law.total().cdf(case["total_at"]) - case["total_cdf"]).max()
    pairs = [(model.parameter(name), mean, case["coef_sd"][name]) for name, mean in case["coef_mean"].items()]
    means = max(abs(found.mean() - mean) / sd for found, mean, sd in pairs)
    sds = max(abs(found.std() / sd - 1) for found, _, sd in pairs)
    elpd = "" if case["elpd_loo"] is None else f"{model.loo().elpd - case['elpd_loo']:+z.2f}"
    cells = [model.diagnostics.method, error, f"{total:.4f}", f"{means:.2f}", f"{sds:.1%}", elpd]
    return f"| `{folder.name}` | {' | '.join([*cells, *(fitted(method)[2] for method in FORCED)])} |"


def tails() -> str:
    """The largest scaled error and the slowest call, over the far tails of the conjugate predictives."""
    errors, seconds = [], []
    for row in csv.DictReader((REFERENCE / "tails.csv").read_text().splitlines()):
        law = LAWS[row["dist"]](*(float(row[name]) for name in ("p1", "p2", "p3") if row[name]))
        methods = {"logp": law.logpmf if law.discrete else law.logpdf, "logcdf": law.logcdf, "logsf": law.logsf}
        for name, method in methods.items():
            start, truth = time.perf_counter(), float(row[name])
            found = method(float(row["x"]))
            seconds.append(time.perf_counter() - start)
            errors.append(0.0 if found == truth else abs(found - truth) / max(1, abs(truth)))
    return f"{len(errors)} tail values: largest error {np.max(errors):.1e}, slowest {max(seconds):.2f} s"


def default_coverage(slope: float, sets: int = 5000) -> float:
    """How often a 95% interval from ten rows and default priors holds a new outcome."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(sets, 11))
    y, labels = slope * x + rng.normal(size=x.shape), np.arange(sets)
    train = {"y": y[:, :10].ravel(), "x": x[:, :10].ravel(), "set": labels.repeat(10)}
    lower, upper = (
        ft.fit("y ~ x", train, family="gaussian", by="set").predict({"x": x[:, 10], "set": labels}).interval()
    )
    return float(np.mean((lower <= y[:, 10]) & (y[:, 10] <= upper)))


def near_perfect_width() -> float:
    """The 95% interval's width over the classical one, at 50 rows whose noise is a millionth of the signal."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=50)
    y = x + 1e-6 * rng.normal(size=50)
    lower, upper = ft.fit("y ~ x", {"x": x, "y": y}, family="gaussian").predict({"x": [x.mean()]})[0].interval()
    noise = np.std(y - np.polyval(np.polyfit(x, y, 1), x), ddof=2)
    return (upper - lower) / (2 * stats.t.isf(0.025, 48) * noise * np.sqrt(1 + 1 / 50))


def main() -> None:
    sys.modules["nutpie"] = None  # The figures are for an installation without the extra `mcmc`.
    warnings.simplefilter("ignore", ft.AccuracyWarning)
    print("Coverage under default priors:", *(f"slope {slope}: {default_coverage(slope):.1%}" for slope in (0, 1, 100)))
    print(f"Width of a near-perfect fit's interval, over the classical: {near_perfect_width():.3f}")
    if not REFERENCE.is_dir():
        sys.exit("../shared/reference is not here, so the other figures cannot be made")
    print(tails())
    names = ["Case", "Route", "cdf", "Total", "Means", "sds", "elpd", *(f"`{method}`" for method in FORCED)]
    print(f"| {' | '.join(names)} |\n{'| --- ' * len(names)}|")
    for folder in sorted((REFERENCE / "models").iterdir()):
        print(case_row(folder), flush=True)


if __name__ == "__main__":
    main()
