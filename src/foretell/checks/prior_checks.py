"""Question the priors: how far predictions rest on each, and whether the data contradict one."""

from collections.abc import Callable

import numpy as np
from scipy import special

from foretell.arrays import Floats
from foretell.checks.findings import Finding
from foretell.distributions.base import Distribution, quiet
from foretell.distributions.gaps import gaps_from
from foretell.errors import InputError
from foretell.formula.block import Block
from foretell.inference.predictions.targets import Targets
from foretell.inference.solutions.fitted import Fitted

_LEVELS = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])
# Predictions rest on a prior that moves a cdf by more than this, and a prior with less mass than this is contradicted.
_RESTS, _CONTRADICTED = 0.05, 1e-3
# A prior that supplies less than this share of a parameter's precision cannot move predictions that far.
_INFLUENTIAL = 0.02
_PROBE_ROWS = 40
_WIDTHS = (0.5, 2.0)


def changes_in_cdf(
    law: Distribution, under: Callable[[str, float], Distribution], owners: list[str]
) -> dict[str, float]:
    """For each prior, the largest change in the cdf of `law` `under` that prior made half and twice as wide."""
    if law.shape == (0,):
        raise InputError("there are no rows to predict, so no prior can change anything; give at least one")
    gaps = gaps_from(law, _LEVELS)
    return {owner: float(np.fmax.reduce([gaps(under(owner, k)) for k in _WIDTHS], axis=None)) for owner in owners}


@quiet
def sensitivity(
    fitted: Fitted, rows: Callable[[], Block], targets: Targets, owners: list[str], quickly: bool = False
) -> dict[str, float]:
    """`changes_in_cdf` for these targets, by refitting unless a change is slight. `rows` loads the training rows."""
    tilts = {(owner, k): fitted.tilted(fitted.priors.widened(owner, k)) for owner in owners for k in _WIDTHS}
    laws = {key: found.predictive(targets) for key, found in tilts.items() if found is not None}
    slight = [owner for owner in owners if all((owner, k) in laws for k in _WIDTHS)]
    changes = changes_in_cdf(fitted.predictive(targets), lambda *key: laws[key], slight) if slight else {}

    def refitted(owner: str, factor: float) -> Distribution:
        return fitted.with_priors(fitted.priors.widened(owner, factor), rows, quickly).predictive(targets)

    if others := [owner for owner in owners if owner not in slight]:
        # A quick fit is compared with a quick one, so that their errors cancel.
        changes |= changes_in_cdf(refitted("", 1.0) if quickly else fitted.predictive(targets), refitted, others)
    return {owner: changes[owner] for owner in owners}


@quiet
def prior_findings(fitted: Fitted, block: Block) -> list[Finding]:
    """Findings of the kinds `prior_conflict` and `prior_sensitivity`."""
    tails, shares = _prior_against_posterior(fitted)
    findings = []
    if conflicts := [owner for owner, tail in tails.items() if tail < _CONTRADICTED and owner in fitted.setup.stated]:
        evidence = f"The data put the parameter where the prior for {_listed(conflicts)} gives it almost no chance."
        findings.append(
            Finding("prior_conflict", evidence, "Check that prior's units, or widen it, and check the data.")
        )
    suspects = [owner for owner in fitted.priors.owners if shares.get(owner, 1.0) > _INFLUENTIAL or owner in conflicts]
    # With `by`, some group of few rows nearly always leans on its priors, which says little of the model.
    if suspects and fitted.setup.groups == 1:
        changes = sensitivity(
            fitted, lambda: block, Targets.of_block(_probe_rows(fitted, block)), suspects, quickly=True
        )
        if resting := [owner for owner, change in changes.items() if change > _RESTS]:
            evidence = (
                f"Making the prior for {_listed(resting)} half or twice as wide moves a predicted probability "
                f"by up to {max(changes.values()):.2f}."
            )
            advice = "The data alone do not settle these predictions: state a prior that you believe, or get more rows."
            findings.append(Finding("prior_sensitivity", evidence, advice))
    return findings


def _listed(names: list[str]) -> str:
    return " and ".join(map(repr, names))


def _probe_rows(fitted: Fitted, block: Block) -> Block:
    """Rows from across the range of the predictions."""
    some = block.take(np.unique(np.linspace(0, len(block) - 1, 2000).astype(np.intp)))
    order = np.argsort(fitted.predictive(Targets.of_block(some)).mean(), kind="stable")
    return some.take(order[np.unique(np.linspace(0, len(some) - 1, _PROBE_ROWS).astype(np.intp))])


def _surprise(prior: Distribution, low: Floats, high: Floats) -> Floats:
    """The prior's chance of a value as unlikely as those from `low` to `high`; 0 if they press on one of its bounds."""
    least, most = prior.support()
    # Near a bound where the density is high, such as zero for an exponential, a small tail is no surprise.
    below = np.where(prior.logpdf(high) < prior.logpdf(prior.median()), prior.cdf(high), 1.0)
    is_pressed = (high < 1.02 * least) | (low > 0.98 * most)
    return np.where(is_pressed, 0.0, 2 * np.minimum(below, prior.sf(low)))


def _prior_against_posterior(fitted: Fitted) -> tuple[dict[str, float], dict[str, float]]:
    """By prior: its least tail probability at what the data say, and its largest share of a precision."""
    tails: dict[str, float] = {}
    shares: dict[str, float] = {}

    def record(owner: str, tail: Floats, share: Floats) -> None:
        # With many parameters under one prior, some will lie far out by chance.
        tails[owner] = min(tails.get(owner, 1.0), float(np.min(tail) * np.size(tail)))
        shares[owner] = max(shares.get(owner, 0.0), float(np.max(share)))

    laws: dict[str, Distribution] = {names[0]: law for names, law in fitted.parameters() if len(names) == 1}
    for name, law in fitted.priors.hyper.items():
        if law.law == "lkj":
            record(law.owner, np.ones(1), np.zeros(1))
        elif law.law != "fixed":
            built, (low, high) = law.built(), laws[name].interval(0.68)
            record(law.owner, _surprise(built, low, high), (built.cdf(high) - built.cdf(low)) ** 2)
    prior = fitted.priors.coefficients
    if prior.owners:
        mean, variance = fitted.prior_rows()
        is_drawn = fitted.diagnostics.method in {"importance", "nuts"}
        share = np.clip(variance / prior.scale**2, 0, 1)
        # Under a normal prior this is the data's own estimate against the prior, in sds of their difference.
        score = np.abs(mean - prior.location) / prior.scale / np.sqrt(np.maximum(1 - share, 0.01 if is_drawn else 1e-5))
        tail = 2 * special.stdtr(np.minimum(prior.df, 1e9), -score)
        for owner in dict.fromkeys(prior.owners):
            own = [name == owner for name in prior.owners]
            record(owner, tail[:, own], (share * (1 + score**2))[:, own])
    return tails, shares
