"""Download, read, prepare and generate the data to train on."""

from gradrace.datasets.arrays import from_arrays
from gradrace.datasets.cleveland import download
from gradrace.datasets.dataset import Dataset
from gradrace.datasets.loading import load
from gradrace.datasets.storage import restore, save

__all__ = ["Dataset", "download", "from_arrays", "load", "restore", "save"]
