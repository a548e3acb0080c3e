"""Download, read, prepare and generate the data to train on."""

from gradrace.datasets.dataset import Dataset
from gradrace.datasets.loading import load

__all__ = ["Dataset", "load"]
