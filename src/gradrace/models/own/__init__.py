"""Users' own models: a function in NumPy, or a PyTorch module with its loss."""
