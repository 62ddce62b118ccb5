"""Models whose posterior and predictive have closed forms."""

from foretell.conjugate.beta_binomial import BetaBinomial
from foretell.conjugate.dirichlet_multinomial import DirichletMultinomial
from foretell.conjugate.gamma_exponential import GammaExponential
from foretell.conjugate.gamma_poisson import GammaPoisson
from foretell.conjugate.linear_model import LinearModel
from foretell.conjugate.model import ConjugateModel
from foretell.conjugate.normal_inverse_gamma import NormalInverseGamma
from foretell.conjugate.normal_normal import NormalNormal
from foretell.conjugate.restoring import restore
from foretell.conjugate.scoring import log_evidence, loo

__all__ = [
    "BetaBinomial",
    "ConjugateModel",
    "DirichletMultinomial",
    "GammaExponential",
    "GammaPoisson",
    "LinearModel",
    "NormalInverseGamma",
    "NormalNormal",
    "log_evidence",
    "loo",
    "restore",
]
