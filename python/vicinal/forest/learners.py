"""The classifier's and the regressor's parameters, fitting and files, without scikit-learn.

``vicinal train`` uses these as they are. The public estimators add scikit-learn's conventions, and
document the parameters.
"""

import warnings
from dataclasses import KW_ONLY, dataclass, fields, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vicinal.arrays import Codes, Indices, Matrix
from vicinal.errors import InputError, checking
from vicinal.forest.attributes import Attributes, CategoricalFeatures
from vicinal.forest.fitting import Recipe
from vicinal.forest.labels import labelled_rows, numbered_rows
from vicinal.forest.model import ClassModel, NumberModel
from vicinal.forest.model_file import read_model, write_model
from vicinal.forest.parameters import adopt_attributes, check_parameters, growth_of, prevalence_of
from vicinal.forest.scoring import LeafRule, leaf_averages, out_of_bag_means
from vicinal.forest.thresholds import choose_threshold
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest
from vicinal.io.atomic import StrPath
from vicinal.io.records import reading_stored
from vicinal.runtime import RandomState, draw_seed
from vicinal.stats.calibration import Calibration
from vicinal.stats.leaks import joined, renumbered, repeated_rows, running_numbers


@dataclass(repr=False, eq=False)
class Learner[M: (ClassModel, NumberModel)]:
    n_estimators: int = 200
    _: KW_ONLY
    max_features: int | float | str | None = "sqrt"
    max_features_per_tree: int | float | str | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_leaf: int = 1
    categorical_features: CategoricalFeatures = "from_dtype"
    n_jobs: int | None = -1
    random_state: RandomState = None

    _model_type: ClassVar[type]

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Grow the forest, and learn what depends on held-out rows.

        Copies of a row are held out together. A running number is left out, with a warning.

        Parameters
        ----------
        X : array, sparse matrix or data frame
            A row of attributes for each item.
        y : array
            Each row's label, or for the regressor its number.
        sample_weight : array or None
            Scales each row's part in impurities, votes and calibration; zero drops the row.
        groups : array or None
            Rows with the same value, such as the samples of one patient, are held out together.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from vicinal import SimilarityForestClassifier
        >>> X, y = load_wine(return_X_y=True)
        >>> model = SimilarityForestClassifier(20).fit(X, y, groups=[n // 2 for n in range(178)])
        >>> model.classes_
        array([0, 1, 2])
        """
        check_parameters(self)
        attributes = Attributes.learn(X, self.categorical_features)
        return self._adopt(self._learn(attributes, X, y, sample_weight, groups))

    def save(self, path: StrPath) -> None:
        """Write a versioned model file, atomically. It holds the training rows.

        Parameters
        ----------
        path : str or Path
            The file to write.

        Examples
        --------
        >>> import tempfile
        >>> from vicinal import SimilarityForestRegressor
        >>> model = SimilarityForestRegressor(20).fit([[0.1], [0.5], [0.9]], [1.0, 2.0, 4.0])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.vicinal")
        """
        if not hasattr(self, "model_"):
            from sklearn.utils.validation import check_is_fitted

            check_is_fitted(self)
        parameters = {own.name: getattr(self, own.name) for own in fields(self)}
        if not isinstance(self.random_state, Integral):
            parameters["random_state"] = None
        if isinstance(parameters.get("class_weight"), dict):
            parameters["class_weight"] = list(parameters["class_weight"].items())
        if not isinstance(self.categorical_features, str | None):
            parameters["categorical_features"] = list(self.categorical_features)
        write_model(path, self.model_, dict(sorted(parameters.items())), self.notes_)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read and validate a model file.

        Parameters
        ----------
        path : str or Path
            A file that `save` or ``vicinal train`` wrote.

        Examples
        --------
        >>> import tempfile
        >>> from vicinal import SimilarityForestRegressor
        >>> model = SimilarityForestRegressor(20).fit([[0.1], [0.5], [0.9]], [1.0, 2.0, 4.0])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.vicinal")
        ...     SimilarityForestRegressor.load(f"{folder}/model.vicinal").n_estimators
        20
        """
        found, parameters, notes = read_model(path)
        model: Any = found
        if type(found) is not cls._model_type:
            kind = "Regressor" if isinstance(found, NumberModel) else "Classifier"
            raise InputError(f"load this model with SimilarityForest{kind}", path)
        with reading_stored(path, "the model's settings are damaged"):
            if isinstance(parameters.get("class_weight"), list):
                parameters["class_weight"] = dict(parameters["class_weight"])
            estimator = cls(**parameters)
            check_parameters(estimator)
            estimator._adopt(model).notes_.update(notes)
        return estimator

    def _learn(self, attributes: Attributes, X: Any, y: Any, weights: Any, groups: Any) -> M:
        raise NotImplementedError

    def _adopt(self, model: M) -> Self:
        self.model_: M = model
        adopt_attributes(self, model.attributes)
        self.notes_: dict[str, Any] = {}
        return self


@dataclass(repr=False, eq=False, kw_only=True)
class Classification(Learner[ClassModel]):
    n_neighbors: int | str = "auto"
    scoring: str = "learned"
    missing: str = "learn"
    criterion: str = "gini"
    reference_fraction: float | None = None
    prevalence: float | str | None = None
    cutoff: str = "probability"
    cutoff_target: float = 0.5
    class_weight: dict[Any, float] | str | None = None

    _model_type = ClassModel

    def _learn(
        self, attributes: Attributes, X: Any, y: Any, weights: Any, groups: Any
    ) -> ClassModel:
        x = attributes.encode(X)
        classes, kept, rows = labelled_rows(
            x, attributes.categorical, y, weights, self.class_weight
        )
        rows = _without_leaks(rows, attributes, _groups(groups, len(x), kept))
        prevalence = prevalence_of(self, rows, classes)
        recipe = Recipe(
            growth_of(self, attributes.width),
            self.scoring,
            None if isinstance(self.n_neighbors, str) else int(self.n_neighbors),
            self.missing,
            self.reference_fraction,
            draw_seed(self.random_state),
            self.n_jobs,
        )
        fitted = recipe.fit(rows)
        labels, scores, weights = rows.against_rest(fitted.held_out)
        model = ClassModel(
            attributes=attributes,
            classes=classes,
            kept=kept,
            calibration=Calibration.fit(labels, scores, prevalence, weights),
            prevalence=prevalence,
            threshold=0.0,
            **vars(fitted),
        )
        if rows.n_classes > 2:
            return model
        return replace(model, threshold=choose_threshold(self.cutoff, self.cutoff_target, model))


@dataclass(repr=False, eq=False, kw_only=True)
class Regression(Learner[NumberModel]):
    max_features: int | float | str | None = 0.4

    _model_type = NumberModel

    def _learn(
        self, attributes: Attributes, X: Any, y: Any, weights: Any, groups: Any
    ) -> NumberModel:
        x = attributes.encode(X)
        kept, rows = numbered_rows(x, attributes.categorical, y, weights)
        rows = _without_leaks(rows, attributes, _groups(groups, len(x), kept))
        growth, seed = growth_of(self, attributes.width), draw_seed(self.random_state)
        forest = Forest.grow(rows, growth, seed=seed, n_jobs=self.n_jobs)
        assert rows.numbers is not None
        centre, scale = float(np.median(rows.numbers)), float(np.ptp(rows.numbers)) or 1.0
        values = leaf_averages(forest, (rows.numbers - centre) / scale, self.n_jobs)
        return NumberModel(
            attributes=attributes,
            kept=kept,
            forest=forest,
            rule=LeafRule(forest.trees, values),
            centre=centre,
            scale=scale,
            held_out=centre + scale * out_of_bag_means(forest, values, self.n_jobs)[:, 0],
        )


def _groups(given: ArrayLike | None, n_rows: int, kept: Indices) -> Codes | None:
    if given is None:
        return None
    with checking("groups"):
        if np.shape(given) != (n_rows,):
            raise InputError(f"groups has the shape {np.shape(given)}, and X has {n_rows:,} rows")
        return renumbered(np.asarray(given)[kept])


def _without_leaks(
    rows: TrainingRows, attributes: Attributes, groups: Codes | None
) -> TrainingRows:
    labels = rows.classes if rows.numbers is None else rows.numbers
    x = without_running_numbers(rows.x, labels, attributes)
    groups = joined(groups, repeated_rows(x, labels))
    if groups is not None and not groups.any():
        raise InputError("all rows are in one group, so none can be held out")
    return replace(rows, x=x, groups=groups)


def without_running_numbers(x: Matrix, labels: NDArray[Any], attributes: Attributes) -> Matrix:
    """``x`` with gaps for them, so that no tree splits on one. A lone attribute stays."""
    is_running = running_numbers(x, labels, attributes.labels) & ~np.array(attributes.categorical)
    if is_running.all() or not is_running.any():
        return x
    names = ", ".join(repr(attributes.labels[at]) for at in np.flatnonzero(is_running)[:10])
    warnings.warn(f"a running number is not an attribute: left out {names}", stacklevel=5)
    return np.where(is_running, np.float32("nan"), x)
