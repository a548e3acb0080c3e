"""From a name, a file or a DataFrame to a prepared dataset."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gradrace import files
from gradrace.datasets import builtin, cleveland, synthetic
from gradrace.datasets.dataset import Dataset
from gradrace.datasets.limits import check_bytes
from gradrace.datasets.options import Options
from gradrace.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

GENERATED = {"blobs": synthetic.blobs, "xor": synthetic.xor}
NAMES = ", ".join([*builtin.NAMES, *GENERATED])
CHOICES = f"Give {NAMES}, or a CSV, xlsx, Parquet, ARFF, npz or LIBSVM file."


def load(
    data: "str | os.PathLike[str] | pd.DataFrame" = "cleveland",
    *,
    label: str | int | None = None,
    positive: object = None,
    drop: object = (),
    missing: str | None = None,
    test_size: float = 0.2,
    scale_on: str = "train",
    gaps: object = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a table, then encode, split and scale it, and add a bias column last.

    Args:
        data: A file's path, a DataFrame, or one of "cleveland", "digits", "diabetes",
            "breast_cancer", "blobs" and "xor".
        label: The column to predict. By default, the last.
        positive: The label's value, or list of values, that counts as 1.
            "none" makes each value a class.
        drop: A column, or list of columns, to leave out. "none" keeps one that counts the rows.
        missing: "drop" leaves out rows with gaps, and "impute" fills the gaps.
            By default they are left out, unless they are over a third of the rows.
        test_size: The share of rows to hold out.
        scale_on: The rows that the scaler is fitted on, "train" or "all".
        gaps: A value, or list of values, that means "missing" besides the usual ones, or "none".
        sheet: The name of the workbook's sheet to read.
        encoding: The text file's encoding. By default, it is detected.
    """
    options = Options(label, positive, drop, missing, test_size, scale_on, gaps, sheet, encoding)
    if not isinstance(data, str | os.PathLike):
        return _from_frame(data, options)
    if data == "cleveland":
        return _from_file(cleveland.PACKAGED, options)
    if data in builtin.NAMES:
        return builtin.load_builtin(str(data), options)
    if data in GENERATED:
        return _generated(str(data), options)
    return _from_file(Path(os.path.expanduser(data)), options)  # noqa: PTH111 (never raises)


def _generated(name: str, options: Options) -> Dataset:
    # test_size=0 is true of these problems already.
    unusable = [key for key in options.changed if key != "test_size" or options.test_size]
    if unusable:
        raise InputError(f"data={name} is generated and takes no {unusable[0]}. Leave that unset.")
    return GENERATED[name]()


def _from_frame(frame: object, options: Options) -> Dataset:
    import pandas as pd

    from gradrace.datasets.prepare import prepare
    from gradrace.datasets.reading.typed import read_frame

    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"data cannot be of type {type(frame).__name__}. {CHOICES} In Python, a DataFrame too."
        )
    return prepare("your data", read_frame(frame), options)


def _from_file(path: Path, options: Options) -> Dataset:
    try:
        if not path.is_file():
            raise InputError(f"{'a folder' if path.is_dir() else 'no such file'}. {CHOICES}")
        check_bytes(path.stat().st_size)
        digest = files.sha256(path)
        if digest == cleveland.SHA256:
            dataset = builtin.load_builtin("cleveland", options)
        else:
            dataset = _read(path, options)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path and its rights.") from error
    except InputError as error:
        source = "Cleveland" if path == cleveland.PACKAGED else path
        raise InputError(f"{source}: {error}") from error
    return replace(dataset, audit=dataset.audit | {"sha256": digest})


def _read(path: Path, options: Options) -> Dataset:
    # Arrow and pandas are slow to import, which callers with arrays or built-in data need not pay.
    from gradrace.datasets.libsvm import LIBSVM, load_libsvm
    from gradrace.datasets.prepare import prepare
    from gradrace.datasets.reading.formats import read_bytes, read_table

    raw = read_bytes(path)
    if LIBSVM.search(raw, endpos=2**22):
        return load_libsvm(path.name, raw, options)
    table = read_table(raw, options)
    del raw  # frees its memory for the matrix
    return prepare(path.name, table, options)
