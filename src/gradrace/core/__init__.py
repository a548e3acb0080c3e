"""Objectives, update rules and the one training loop. Arrays in, arrays out.

Conventions: everything is float64, a row of X is a sample, labels are 0 or 1, weights are one flat
vector, and a loss is a mean over rows.
"""
