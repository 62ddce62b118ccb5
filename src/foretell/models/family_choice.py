"""`family="auto"`: the simplest family that does not predict left-out rows clearly worse than the best."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from foretell.arrays import Bools, Floats
from foretell.checks.holdout import Holdout
from foretell.checks.runaway import runaway_rows
from foretell.codes import evenly
from foretell.distributions.regression.links import LOG, LOGIT
from foretell.errors import InputError
from foretell.families import FAMILIES, Family
from foretell.formula.block import Block
from foretell.formula.design import Design
from foretell.formula.levels import Levels
from foretell.inference.rows import HeldRows, Rows, no_rows, training_rows
from foretell.inference.setup import Setup
from foretell.inference.solutions.solving import is_linear, solve_regression
from foretell.priors import stated as stated_priors
from foretell.scores.validation import Validation
from foretell.tables.source import Source

_SAMPLE_ROWS, _SAMPLE_GROUPS = 2000, 12
_FAILED, _RUNAWAY_SHARE = 0.05, 0.002
# A family is clearly worse if it trails by this many nats and two standard errors, or by the larger number alone.
_NOTICEABLE, _DECISIVE = 2.0, 6.0


def choose_family(design: Design, source: Source, asked: str, stated: dict[str, str], method: str) -> tuple[str, str]:
    """The family's name and, if it was not `asked` for, a sentence on why."""
    if design.log_outcome:
        if asked not in {"auto", "gaussian"}:
            raise InputError(
                f"log({design.outcome}) ~ … goes with family 'gaussian'; for {asked!r} write {design.outcome} ~ …"
            )
        return "lognormal", "The formula takes the logarithm of the outcome."
    if asked != "auto":
        return asked, ""
    if design.trials is not None:
        return "binomial", "The outcome is a number of successes out of some trials."
    if design.binary and design.exposure is None:
        return "bernoulli", "The outcome has two values."
    rows = training_rows(Setup(design, "gaussian", {}, "auto"), source)
    candidates = _candidates(design, rows, stated, method)
    if len(candidates) == 1:
        return candidates[0].name, "No other family suits this outcome and these settings."
    design, block = _sample(design, rows)
    tied = np.unique(block.outcomes, return_counts=True)[1].max()
    candidates = [family for family in candidates if tied <= max(family.most_tied * len(block), 2)] or candidates
    if len(candidates) == 1 or tied == len(block):
        return min(candidates, key=lambda family: family.complexity).name, "Too many outcomes are equal for any other."
    is_whole = any(family.discrete for family in candidates)
    scores = {family: _scores(Setup(design, family.name, stated, "auto"), block, is_whole) for family in candidates}
    if not (usable := {family: found for family, found in scores.items() if found is not None}):
        return min(candidates, key=lambda family: family.complexity).name, "No family could be scored on these rows."
    return _simplest_tame(usable)


def _breaks(families: list[type[Family]], block: Block) -> Bools:
    return np.array([any(broken.any() for broken, _ in family.faults(block.outcomes, None)) for family in families])


def _candidates(design: Design, rows: Rows, stated: dict[str, str], method: str) -> list[type[Family]]:
    families = [family for family in FAMILIES.values() if family.link is not LOGIT]
    families = [family for family in families if design.exposure is None or family.link is LOG]
    setups = [Setup(design, family.name, stated, method) for family in families]
    if not rows.count or (broken := rows.reduce(partial(_breaks, families))) is None:
        raise no_rows(setups[0])
    suited = [setup for setup, is_broken in zip(setups, broken, strict=True) if not is_broken]
    if design.exposure is not None and any(setup.family.discrete for setup in suited):
        suited = [setup for setup in suited if setup.family.discrete]
    usable = [setup for setup in suited if _takes_priors(setup)]
    usable = [setup for setup in usable if method != "exact" or setup.is_conjugate or is_linear(setup)]
    # With none left, the simplest goes on to explain what is wrong.
    return [setup.family for setup in usable or [min(suited or setups, key=lambda setup: setup.family.complexity)]]


def _takes_priors(setup: Setup) -> bool:
    try:
        stated_priors.check(setup.stated, setup.prior_names())
    except InputError:
        return False
    return True


def _spread_out(count: int) -> np.ndarray:
    """The numbers below `count`, in an order whose every beginning is evenly spread."""
    return np.argsort(evenly(count), kind="stable")


def _sample(design: Design, rows: Rows) -> tuple[Design, Block]:
    """A bounded sample of unprepared rows, in whole groups, and the design for just the groups in it."""
    block = rows.whole if design.by or design.factors else rows.sample
    if len(block) < rows.count / 2 and block.weights is not None:
        # The sample stands only for itself here.
        block = replace(block, weights=block.weights * len(block) / rows.count if design.freq_weights else None)
    limit = max(_SAMPLE_ROWS, 10 * block.entries.width)
    if block.by is not None:
        block = block.take(np.isin(block.by, _spread_out(int(block.by.max()) + 1)[:_SAMPLE_GROUPS]))
    if len(block) > limit and block.codes:
        codes = max(block.codes, key=np.max)
        order = _spread_out(int(codes.max()) + 1)
        enough = np.searchsorted(np.cumsum(np.bincount(codes)[order]), limit)
        block = block.take(np.isin(codes, order[: max(enough, _SAMPLE_GROUPS)]))
    block = block.take(np.sort(_spread_out(len(block))[:limit]))
    present = [np.unique(codes, return_inverse=True) for codes in block.codes]
    factors = (
        replace(f, known=Levels(f.levels[levels])) for f, (levels, _) in zip(design.factors, present, strict=True)
    )
    design = replace(design, factors=tuple(factors))
    block = replace(block, codes=tuple(codes for _, codes in present), positions=np.arange(len(block)))
    if block.by is not None and design.by_levels is not None:
        levels, by = np.unique(block.by, return_inverse=True)
        design, block = replace(design, by_known=Levels(design.by_levels[levels])), replace(block, by=by)
    return design, block


def _scores(setup: Setup, block: Block, is_whole: bool) -> Validation | None:
    """Left-out log scores, unless the fit fails or has tails too heavy for a mean.

    For whole numbers a continuous family is scored by the chance of rounding to each.
    """
    block = _prepared(setup, block)
    setup = setup if is_linear(setup) else replace(setup, method="sketch")
    fitted = solve_regression(setup, HeldRows(block))[0]
    if fitted.diagnostics.error > _FAILED or not fitted.has_mean:
        return None
    found = Holdout(fitted, block, len(block)).each_row(careful=is_linear(setup))
    if not is_whole or setup.family.discrete:
        return found
    # A density under this is wide enough to stand for the chance itself.
    narrow = np.flatnonzero(found.pointwise > np.log(0.1))
    law, y, pointwise = found.predictive[narrow], found.outcome[narrow], found.pointwise.copy()
    pointwise[narrow] = np.log(law.cdf(y + 0.5) - law.cdf(y - 0.5)) if len(narrow) else 0.0
    return Validation(found.outcome, pointwise, lambda: found.predictive, found.weights)


def _prepared(setup: Setup, block: Block) -> Block:
    """Rows that were prepared without stated priors, as `setup` would have prepared them."""
    plain = Setup(setup.design, "gaussian", {}, "auto")
    z = tuple(z @ np.linalg.inv(basis) for z, basis in zip(block.z, plain.effect_bases, strict=True))
    return replace(setup.prepare(replace(block, z=z, exposure=None)), exposure=block.exposure)


def _simplest_tame(scores: dict[type[Family], Validation]) -> tuple[str, str]:
    """The log score forgives an absurd interval, so a log link that often gives one is passed over if it can be."""
    name, reason = _simplest(scores)
    found, linear = scores[FAMILIES[name]], {family: scores[family] for family in scores if family.link is not LOG}
    if FAMILIES[name] in linear or not linear or len(runaway_rows(found)) <= _RUNAWAY_SHARE * len(found.outcome):
        return name, reason
    instead, reason = _simplest(linear, "Of the families without a log link")
    return instead, f"Under {name} some predictions run away; try log() of any skewed predictor. {reason}"


def _simplest(
    scores: Mapping[type[Family], Validation], among: str = "Of the families that suit the outcome"
) -> tuple[str, str]:
    def pointwise(family: type[Family]) -> Floats:
        return np.nan_to_num(scores[family].pointwise, nan=-1e6, neginf=-1e6)

    elpd = {
        family: float(np.sum(pointwise(family) * (1 if found.weights is None else found.weights)))
        for family, found in scores.items()
    }
    best = max(elpd, key=elpd.__getitem__)
    gaps = {family: elpd[best] - elpd[family] for family in scores}
    errors = {family: scores[best].standard_error(pointwise(best) - pointwise(family)) for family in scores}
    kept = [f for f, gap in gaps.items() if not (gap > _DECISIVE or (gap > _NOTICEABLE and gap > 2 * errors[f]))]
    chosen = min(kept, key=lambda family: (family.complexity, gaps[family]))
    others = ", ".join(
        f"{family.name} {elpd[family] - elpd[chosen]:+z.1f}"
        for family in sorted(scores, key=gaps.__getitem__)
        if family is not chosen
    )
    why = "predicts left-out rows best" if chosen is best else "is the simplest that is not clearly worse than the best"
    scored = f" (log score beside it: {others})" if others else ""
    return chosen.name, f"{among}, {chosen.name} {why}{scored}."
