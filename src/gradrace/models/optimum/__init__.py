"""The least loss of a linear model, for the gaps of a race and for `LogisticClassifier`.

It is found apart from every run, and races nothing. Start with solver.py.
"""
