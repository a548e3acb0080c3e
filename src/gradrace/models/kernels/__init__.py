"""Compiled arithmetic that models share."""
