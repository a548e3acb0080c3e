"""The fair race. docs/method.md states the method."""
