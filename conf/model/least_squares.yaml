_target_: gradrace.models.least_squares.LeastSquares
