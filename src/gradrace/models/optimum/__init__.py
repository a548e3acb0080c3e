"""The least loss of a model that has a Hessian, found apart from every run."""
