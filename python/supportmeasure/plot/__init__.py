"""Pictures of measures, models and searches. Needs ``supportmeasure[plot]``.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from ._findings import importances, populations, samples
from ._pictures import decision, explanation, flexible_kernels, measures
from ._score_map import search_scores

__all__ = [
    "decision",
    "explanation",
    "flexible_kernels",
    "importances",
    "measures",
    "populations",
    "samples",
    "search_scores",
]
