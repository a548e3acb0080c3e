"""Experiments: sweeps, the optimum, the race, and stored results."""
