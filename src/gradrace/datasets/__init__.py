"""Download, read, prepare and generate the data to train on."""

from gradrace.datasets.arrays import from_arrays
from gradrace.datasets.cleveland import download
from gradrace.datasets.dataset import Dataset, restore, save
from gradrace.datasets.loading import load

__all__ = ["Dataset", "download", "from_arrays", "load", "restore", "save"]
