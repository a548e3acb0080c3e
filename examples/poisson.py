import numpy as np

import gradrace


@gradrace.model
def poisson(w, X, y):
    """Regression for counts: y is Poisson with the mean exp(X w)."""
    scores = X @ w
    means = np.exp(scores)
    return np.mean(means - y * scores), X.T @ (means - y) / len(y)
