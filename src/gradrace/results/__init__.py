"""Finished runs: their tables, their folders on disk, and their summaries."""
