"""Cross-validation, baselines and importance."""

from vicinal.evaluation.cross_validation import cross_validate
from vicinal.evaluation.problems import StudyProblem, TableProblem
from vicinal.evaluation.results import Evaluation
from vicinal.lazy import loader

__all__ = ["Evaluation", "StudyProblem", "TableProblem", "cross_validate"]
__getattr__ = loader(__name__)
