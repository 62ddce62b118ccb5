"""One file per likelihood. A new family is a new file, named in `FAMILIES`."""

from foretell.families.base import Family
from foretell.families.bernoulli import Bernoulli
from foretell.families.binomial import Binomial
from foretell.families.gamma import Gamma
from foretell.families.gaussian import Gaussian
from foretell.families.lognormal import Lognormal
from foretell.families.negative_binomial import NegativeBinomial
from foretell.families.poisson import Poisson
from foretell.families.student_t import StudentT

__all__ = ["FAMILIES", "Family"]

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (Gaussian, StudentT, Lognormal, Gamma, Bernoulli, Binomial, Poisson, NegativeBinomial)
}
