"""The shape of manifest.json, which docs/results.md describes for users."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

from gradrace.core.optimum import Kind
from gradrace.datasets.dataset import Audit

Setting = dict[str, float | str]
Request = dict[str, Any]  # all that results depend on. It is only compared.


class Model(TypedDict):
    name: str
    settings: dict[str, object]
    code: str  # a hash of its code


class Identity(TypedDict):
    """All of the data and the model that results depend on."""

    name: str
    sha256: str
    model: Model


class Data(Identity):
    rows: int
    columns: int
    audit: Audit


class Least(TypedDict):
    """An `Optimum`, with the penalty that it is for and the trivial model's loss."""

    loss: float
    kind: Kind
    gradient_norm: float | None
    decrement: float | None
    redundant: Sequence[int]
    collinear: Sequence[int]
    bound: NotRequired[float | None]
    l2: float
    start: float
    fixed_start: NotRequired[bool]  # whether all runs start at one point, whose loss `start` is


class Racer(TypedDict):
    tuned: Setting  # the median study's best
    studies: Sequence[Setting]  # each study's best
    default: Setting
    ranges: Mapping[str, Sequence[float | str]]
    rule: NotRequired[str]
    conditions: NotRequired[dict[str, object]]  # those that it has to itself, such as a schedule
    at_edge: list[str]
    trials: int
    slack: float  # how much its intervals widen, where tuning was cut short
    compiled: bool
    uncounted: str | None


class File(TypedDict, total=False):
    sha256: str
    columns: list[str] | None  # of the weights
    types: dict[str, str]  # of a CSV's columns


class Provenance(TypedDict):
    python: str
    packages: dict[str, str]
    git_commit: str | None
    cpu: str


class Manifest(TypedDict, total=False):
    kind: Literal["sweep", "race", "races", "pipeline", "times"]
    request: Request
    command: str

    # A sweep or a race
    data: Data
    optimum: Least
    notes: list[str]
    # For a sweep, each optimizer's keys with their values. For a race, its terms and conditions.
    settings: dict[str, Any]
    stems: dict[str, str]  # of users' files, with the optimizer's name where that differs

    # A race
    terms: str
    grid_ratio: float
    targets: dict[str, float]
    threshold_in_doubt: bool
    optimizers: dict[str, Racer]  # the pipeline's manifest has a list of names here
    pins: Setting  # given for every racer that has the key
    left_out: dict[str, str]  # racers that do not suit the model, with the reason
    verdict: dict[str, str]
    winner: str | None
    bootstrapped: Literal[True]  # of format 1, whose stored intervals are over seeds alone

    # Several races
    folders: list[str]

    # Once stored
    format: int
    provenance: Provenance | None  # None under DVC, which keeps it in dvc.lock
    files: dict[str, File]
    checksum: str
