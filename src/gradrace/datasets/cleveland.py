"""The Cleveland heart disease data: what it is, and how to get a checked copy."""

import shutil
from pathlib import Path

from gradrace import files
from gradrace.errors import InputError

PACKAGED = Path(__file__).parent / "packaged" / "processed.cleveland.data"
UCI = f"https://archive.ics.uci.edu/ml/machine-learning-databases/heart-disease/{PACKAGED.name}"
SHA256 = "a74b7efa387bc9d108d7d0115d831fe9b414b29ae7124f331b622b4efa0427c8"
COLUMNS = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal num"
DISEASED = (1, 2, 3, 4)
THRESHOLD = 0.36


def download(target: Path, url: str | None = None, timeout: float = 30) -> str:
    """Put the file at `target`, and say where it came from.

    `url` is None for the packaged copy, "uci" for the original, or any address.
    """
    address = UCI if url == "uci" else url
    source = address or "the copy packaged with gradrace"
    with files.replacing(target) as partial:
        if address:
            _fetch(address, partial, timeout)
        else:
            shutil.copyfile(PACKAGED, partial)
        if files.sha256(partial) != SHA256:
            remedy = "Try another address" if address else "Install gradrace again"
            raise InputError(f"The file from {source} has the wrong SHA-256. {remedy}.")
    return f"Took the Cleveland data from {source} and checked its SHA-256."


def _fetch(address: str, path: Path, timeout: float) -> None:
    import pooch

    try:
        pooch.HTTPDownloader(timeout=timeout)(address, str(path), None)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {address}: {error}. Check the address and the connection, "
            "or leave the address unset to use the packaged copy."
        ) from error
