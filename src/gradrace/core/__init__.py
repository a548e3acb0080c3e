"""Problems, their objectives and the one training loop. Arrays in, arrays out.

Conventions: everything is float64, a row of X is a sample, classes are numbered from 0, weights are
one flat vector, and a loss is a mean over rows.
"""
