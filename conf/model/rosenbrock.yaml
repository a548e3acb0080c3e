# Rosenbrock's curved valley. It has no data.
_target_: gradrace.models.rosenbrock.Rosenbrock
dimension: 2
