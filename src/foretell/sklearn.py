"""foretell's models as scikit-learn estimators."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_consistent_length, check_is_fitted, validate_data

import foretell as ft
from foretell.arrays import Floats
from foretell.errors import InputError
from foretell.tables.names import unused


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """What the two estimators share: from X and y to a table and a formula."""

    terms: str
    priors: Mapping[str, Any] | None
    method: str

    def predict_distribution(self, X: Any) -> ft.Predictive:
        """Return the whole predictive distribution of each row."""
        check_is_fitted(self)
        return self.model_.predict(self._columns(X, reset=False))

    def __getstate__(self) -> dict[str, Any]:
        """scikit-learn pickles estimators. The model travels in its own format, without the training rows."""
        state = dict(super().__getstate__())
        if "model_" in state:
            with TemporaryDirectory() as folder:
                state["model_"].save(path := Path(folder, "model"))
                state["model_"] = path.read_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "model_" in state:
            with TemporaryDirectory() as folder:
                (path := Path(folder, "model")).write_bytes(state["model_"])
                state = state | {"model_": ft.load(path)}
        super().__setstate__(state)

    def _fit(self, X: Any, y: Floats, sample_weight: ArrayLike | None, family: str) -> Self:
        columns = self._columns(X, reset=True)
        outcome, weight = unused(["y", "weight"], columns)
        check_consistent_length(X, y)
        columns[outcome] = y
        if sample_weight is not None:
            columns[weight] = _check_sample_weight(sample_weight, y, ensure_non_negative=True)
        self.model_ = ft.fit(
            f"{outcome} ~ {self.terms}",
            columns,
            family=family,
            freq_weights=None if sample_weight is None else weight,
            priors=self.priors,
            method=self.method,
        )
        return self

    def _columns(self, X: Any, *, reset: bool) -> dict[str, Any]:
        """A data frame keeps its names and its text columns. An array's columns are x0, x1, …"""
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame) or all(kind.is_numeric() for kind in frame.schema.values()):
            values = list(validate_data(self, X, reset=reset, dtype=np.float64).T)
        else:
            validate_data(self, X, reset=reset, skip_check_array=True)
            for column in frame.iter_columns():
                if column.null_count():
                    raise InputError(f"column {column.name!r} of X has a missing value; impute it or drop the row")
            values = [column.to_native() for column in frame.iter_columns()]
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(len(values))])
        return dict(zip(names, values, strict=True))


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Bayesian regression. `terms` is the right-hand side of a formula, and the rest is as in `ft.fit`.

    Sample weights count repeats of a row. The fitted `ft.Model` is `model_`.

    >>> fitted = Regressor().fit([[1], [2], [3], [4], [5]], [1.1, 1.9, 3.2, 3.9, 5.1])
    >>> fitted.predict([[6]]).round(), fitted.predict_distribution([[6]]).sf(5).round(1)
    (array([6.]), array([1.]))
    """

    def __init__(
        self,
        terms: str = ".",
        *,
        family: str = "gaussian",
        priors: Mapping[str, Any] | None = None,
        method: str = "auto",
    ) -> None:
        self.terms = terms
        self.family = family
        self.priors = priors
        self.method = method

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        return self._fit(X, validate_data(self, y=y, y_numeric=True).astype(float), sample_weight, self.family)

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Return each row's predictive mean, and its standard deviation if asked."""
        law = self.predict_distribution(X)
        return (law.mean(), law.std()) if return_std else law.mean()


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Bayesian logistic regression for two classes. In `predict_distribution`, 1 stands for `classes_[1]`.

    >>> fitted = Classifier().fit([[1], [2], [3], [4], [5], [6]], ["no", "no", "yes", "no", "yes", "yes"])
    >>> fitted.predict([[0], [7]]).tolist()
    ['no', 'yes']
    """

    def __init__(self, terms: str = ".", *, priors: Mapping[str, Any] | None = None, method: str = "auto") -> None:
        self.terms = terms
        self.priors = priors
        self.method = method

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        labels = validate_data(self, y=y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if self.classes_.size > 2:
            raise InputError("Only binary classification is supported. For more classes, use OneVsRestClassifier")
        if self.classes_.size < 2:
            raise InputError("y has one class; give rows of both classes")
        return self._fit(X, codes.astype(float), sample_weight, "bernoulli")

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's chance of each class."""
        law = self.predict_distribution(X)
        return np.column_stack([law.pmf(0), law.pmf(1)])

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likelier class."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
