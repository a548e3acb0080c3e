"""The update rules, in plain NumPy.

A rule takes the objective `f` and the weights `w`, and returns the new weights followed by its new
state. Its other arguments are filled by name: `t` counts updates from 1, settings come from the
optimizer's config, and the rest is state, which starts at zero. A rule declares what it needs
beyond losses and gradients, and any state that starts elsewhere or has a shape of its own.

In the equations, g is the gradient at w on the batch. Squares and roots are elementwise.
"""

from gradrace.optimizers.rules.first_order import *  # noqa: F403
from gradrace.optimizers.rules.orthogonalized import *  # noqa: F403
from gradrace.optimizers.rules.second_order import *  # noqa: F403
from gradrace.optimizers.rules.variance_reduced import *  # noqa: F403
