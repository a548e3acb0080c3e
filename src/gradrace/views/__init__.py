"""Figures, the report and terminal output. Tables in, pictures out."""
