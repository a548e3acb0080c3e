# A rotated bowl. It has no data.
_target_: gradrace.models.quadratic.Quadratic
dimension: 100
condition: 100.0
