"""The solver of `LogisticClassifier`. It races nothing, and is only meant to be quick."""
