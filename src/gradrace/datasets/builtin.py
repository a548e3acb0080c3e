"""The tables that need no file. Preparing one costs a second of imports, so the result is kept."""

import contextlib
import hashlib
import json
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import platformdirs

from gradrace.datasets import cleveland
from gradrace.datasets.dataset import Dataset
from gradrace.datasets.options import Options, folded
from gradrace.datasets.storage import restore, save
from gradrace.errors import InputError

NAMES = ("cleveland", "digits", "diabetes", "breast_cancer")
LIBRARIES = ("numpy", "pandas", "pyarrow", "scikit-learn")


def load_builtin(name: str, options: Options) -> Dataset:
    try:
        path = _cache_file(name, options)
    except TypeError:  # an option that is no plain value, such as an array
        return _prepared(name, options)
    with contextlib.suppress(InputError):
        return restore(path)
    dataset = _prepared(name, options)
    with contextlib.suppress(OSError):
        save(dataset, path)
    return dataset


def _cache_file(name: str, options: Options) -> Path:
    digest = hashlib.sha256(json.dumps([vars(options), *map(version, LIBRARIES)]).encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return platformdirs.user_cache_path("gradrace") / "data" / f"{name}-{digest.hexdigest()[:24]}"


def _prepared(name: str, options: Options) -> Dataset:
    return _cleveland(options) if name == "cleveland" else _from_scikit_learn(name, options)


def _cleveland(options: Options) -> Dataset:
    from gradrace.datasets.prepare import prepare
    from gradrace.datasets.reading.delimited import read_delimited
    from gradrace.datasets.table import named

    table = named(read_delimited(cleveland.PACKAGED.read_bytes()), cleveland.COLUMNS.split())
    threshold = None if options.changed else cleveland.THRESHOLD
    if options.positive is None and folded(options.label or "num") == "num":
        options = replace(options, positive=cleveland.DISEASED)
    return replace(prepare("Cleveland", table, options), threshold=threshold)


def _from_scikit_learn(name: str, options: Options) -> Dataset:
    import sklearn.datasets

    from gradrace.datasets.prepare import prepare
    from gradrace.datasets.reading.typed import read_frame

    # Diabetes comes scaled on all rows, unless it is asked not to.
    raw = {"scaled": False} if name == "diabetes" else {}
    frame = getattr(sklearn.datasets, f"load_{name}")(as_frame=True, **raw).frame
    return prepare(name, read_frame(frame), options)
