"""Whether all that a user's rule does is charged as work, so that it can be ranked on work.

A race counts the calls of the objective, and charges a flat rate for the rule's own arithmetic.
"""

from gradrace.compile.shipping import with_neighbours
from gradrace.core.problem import Problem
from gradrace.optimizers.optimizer import Optimizer
from gradrace.optimizers.own_work.reading import uncounted_name
from gradrace.optimizers.own_work.running import uncounted_arithmetic


def why_uncounted(optimizer: Optimizer, problem: Problem) -> str | None:
    """A clause that completes "NAME is not ranked on work, because …", or None."""
    with with_neighbours(optimizer.rule):
        # Reading comes first: a rule that passes it touches no file, whichever branch it takes.
        found = uncounted_name(
            list(optimizer.step.functions.values()), len(problem.y), problem.size
        )
        return found or uncounted_arithmetic(optimizer, problem.shapes)
