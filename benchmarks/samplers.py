"""The reference cases, beside Bambi sampling with nutpie under the same priors."""

import json
import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import foretell as ft
from benchmarks.harness import Skipped, agree, faster, job, under

CASES = Path(__file__).parents[2] / "shared" / "reference" / "models"
# Bambi's few thousand draws give a cdf a standard error of about 0.01, and a case has dozens of points.
SAMPLING_ERROR = 0.06
BAMBI_LAWS = {"normal": ("Normal", "mu", "sigma"), "exponential": ("Exponential", "lam")}


def _outcome(spec):
    return spec["formula"].partition("~")[0].strip()


@dataclass(frozen=True)
class Case:
    spec: dict
    train: object
    new: object

    @classmethod
    def load(cls, name):
        import pandas as pd

        if not (folder := CASES / name).is_dir():
            raise Skipped("../shared/reference is not here")
        spec, train = json.loads((folder / "case.json").read_text()), pd.read_csv(folder / "train.csv")
        if spec["family"] == "bernoulli":  # Bambi would take "no" as the event
            outcome = _outcome(spec)
            train[outcome] = train[outcome].isin([1, "yes"]).astype(int)
        # The first eight new rows are of known groups. For the rest, Bambi borrows known groups' effects.
        return cls(spec, train, pd.read_csv(folder / "new.csv").head(8))

    def our_fit(self):
        options = {key: self.spec[key] for key in ("family", "priors", "trials")}
        return ft.fit(self.spec["formula"], self.train, **options)

    def their_fit(self):
        import bambi

        logging.getLogger("pymc").setLevel(logging.ERROR)
        formula, outcome, trials = self.spec["formula"], _outcome(self.spec), self.spec["trials"]
        if trials:
            formula = formula.replace(outcome, f"p({outcome}, {trials})", 1)
        family, priors = self.spec["family"].replace("_", ""), _bambi_priors(self.spec["priors"])
        # Centring would move the intercept's prior to another parameter.
        model = bambi.Model(formula, self.train, family=family, priors=priors, center_predictors=False)
        return model, model.fit(inference_method="nutpie", random_seed=0, progressbar=False)

    def their_draws(self, model, sample, new):
        # Bambi reads the trials from the outcome's term, so the outcome's column must be there.
        new = new.assign(**{_outcome(self.spec): 0}) if self.spec["trials"] else new
        predicted = model.predict(sample, kind="response", data=new, inplace=False, random_seed=0)
        (draws,) = predicted["posterior_predictive"].data_vars.values()
        return draws.to_numpy().reshape(-1, len(new))


def _bambi_priors(stated):
    """The same priors in Bambi's terms. It has no correlated effects, so `cor` is left out."""
    from bambi import Prior

    def law(text):
        name, _, numbers = text.rstrip(")").partition("(")
        title, *keys = BAMBI_LAWS[name]
        return Prior(title, **dict(zip(keys, map(float, numbers.split(",")), strict=True)))

    priors = {"common": law(stated["coef"]), "Intercept": law(stated.get("Intercept", stated["coef"]))}
    priors |= {
        theirs: law(stated[ours]) for ours, theirs in {"sigma": "sigma", "shape": "alpha"}.items() if ours in stated
    }
    if "sd" in stated:
        priors["group_specific"] = Prior("Normal", mu=0, sigma=law(stated["sd"]))
    return priors


def _interval(draws):
    return np.quantile(draws, [0.025, 0.975], axis=0)


def _race(scale, case):
    """Return foretell's and Bambi's seconds for a fit and intervals, and then the same with leave-one-out."""
    import arviz

    def ours(*, loo=False):
        model = case.our_fit()
        law = model.predict(case.new)
        return law, law.interval(), loo and model.loo().elpd

    def theirs():
        model, sample = case.their_fit()
        draws = case.their_draws(model, sample, case.new)
        return model, sample, draws, _interval(draws)

    plain, scored, sampled = scale.time(ours), scale.time(lambda: ours(loo=True)), scale.time(theirs, 1)
    model, sample, draws, _ = sampled.answer
    their_loo = scale.time(lambda: float(arviz.loo(model.compute_log_likelihood(sample, inplace=False)).elpd), 1)
    at = np.array(case.spec["at"])[:, : len(case.new)]
    agree("predictive cdfs", plain.answer[0].cdf(at), (draws[:, None] <= at).mean(axis=0), SAMPLING_ERROR)
    agree("elpds", scored.answer[2], their_loo.answer, 5)  # importance sampling is rough with group effects
    return plain.seconds, sampled.seconds, scored.seconds, sampled.seconds + their_loo.seconds


def _beside_bambi(scale, names, target):
    times = []
    for name in names:
        times.append(_race(scale, Case.load(name)))
        yield faster(f"Fit and intervals, `{name}`", times[-1][0], "Bambi with nutpie", times[-1][1])
    plain, sampled, scored, both = map(geometric_mean, zip(*times, strict=True))
    yield faster("Fit and intervals, geometric mean of these", plain, "Bambi with nutpie", sampled, target)
    yield faster("The same with leave-one-out", scored, "Bambi with nutpie, and ArviZ", both, target)


@job
def bambi_regressions(scale):
    yield from _beside_bambi(scale, ["wells", "quine", "mtcars"], 100)


@job
def bambi_hierarchical(scale):
    yield from _beside_bambi(scale, ["cbpp", "sleepstudy", "epil"], 20)


@job
def saved_model(scale):
    case = Case.load("wells")
    with tempfile.TemporaryDirectory() as folder:
        case.our_fit().save(path := Path(folder) / "wells.foretell")
        loaded, file_size = ft.load(path), path.stat().st_size
    row, fit = case.new.head(1), case.their_fit()
    ours = scale.time(lambda: loaded.predict(row).interval(), 51)
    theirs = scale.time(lambda: _interval(case.their_draws(*fit, row)), 11)
    agree("probabilities", loaded.predict(row).mean(), case.their_draws(*fit, row).mean(), SAMPLING_ERROR)
    yield faster("One row's interval from a loaded `wells`", ours.seconds, "Bambi `predict`", theirs.seconds, 50)
    yield under("The saved file for `wells`", file_size, 200e3)
