"""Every key: its name, type, check, help and default. docs/commands.md says more of each."""

from dataclasses import dataclass
from typing import Annotated, Any

from gradrace.settings import checks
from gradrace.settings.checks import Choice, anything, count, not_negative, number, text
from gradrace.settings.record import Key, Record

INITS = ("normal", "zeros")
SAMPLINGS = ("shuffle", "random", "ordered")
SCHEDULES = ("constant", "inverse_sqrt", "cosine")

_several = count(1, 10_000)
_work = number(lambda value: 1 <= value <= 1e7, "a number from 1 to 10,000,000")
_share = number(lambda value: 0 <= value < 1, "the share of rows to hold out, from 0 to below 1")


@dataclass(frozen=True)
class Groups(Record):
    """Config groups. Each picks a file in its folder in conf/, or in --config-dir."""

    optimizer: Annotated[str, Key(text, "The update rule, or your FILE.py or FILE.yaml")] = "adam"
    model: Annotated[str | None, Key(text, "Unset, logistic; or a network, given hidden")] = None
    sweep: Annotated[str | None, Key(text, "A stored grid, with -m")] = None


@dataclass(frozen=True)
class Source(Record):
    """What is learned from."""

    data: Annotated[str, Key(text, "A file, cleveland, digits, …", literal=True)] = "cleveland"


@dataclass(frozen=True)
class Table(Record):
    """How a file becomes rows to train and test on."""

    label: Annotated[
        str | int | None, Key(checks.column, "The column to predict. Unset, the last", literal=True)
    ] = None
    positive: Annotated[object, Key(anything, "The label's values for 1", literal=True)] = None
    drop: Annotated[object, Key(anything, "Columns to leave out, or none", literal=True)] = ()
    missing: Annotated[
        str | None, Key(Choice(("drop", "impute")), "What to do with rows that have gaps")
    ] = None
    test_size: Annotated[float, Key(_share, "The share of rows to hold out")] = 0.2
    scale_on: Annotated[str, Key(Choice(("train", "all")), "The scaler's rows")] = "train"
    gaps: Annotated[object, Key(anything, "Cells that mean missing, or none", literal=True)] = None
    sheet: Annotated[str | None, Key(text, "A workbook's sheet", literal=True)] = None
    encoding: Annotated[str | None, Key(text, "A text file's encoding", literal=True)] = None


@dataclass(frozen=True)
class Conditions(Record):
    """What every run has, alone or in a race."""

    init: Annotated[
        str | tuple[float, ...], Key(checks.ChoiceOrWeights(INITS), "The starting weights")
    ] = "normal"
    sampling: Annotated[str, Key(Choice(SAMPLINGS), "How batches are drawn")] = "shuffle"
    schedule: Annotated[str, Key(Choice(SCHEDULES), "How alpha decays")] = "constant"
    warmup: Annotated[int, Key(count(0, 10**10), "Updates in which alpha rises, before that")] = 0
    clip: Annotated[float | None, Key(checks.positive, "The largest norm of a gradient")] = None
    l2: Annotated[float, Key(not_negative, "The penalty on all weights but the biases")] = 0.0
    threshold: Annotated[float | None, Key(checks.finite, "The loss to reach")] = None
    seed: Annotated[int, Key(count(0, 2**32 - 1), "Seeds the starting weights and the batches")] = 0


@dataclass(frozen=True)
class Tunable(Record):
    """The optimizer's main settings. Unset, its file decides. A race tunes those not given."""

    alpha: Annotated[float | None, Key(checks.positive, "The step size")] = None
    beta: Annotated[float | None, Key(checks.fraction, "Momentum, or Adam's first decay")] = None
    batch_size: Annotated[int | str | None, Key(checks.rows, "Rows in a batch, or full")] = None


@dataclass(frozen=True)
class Training(Conditions, Tunable):
    """One run, or the runs of a sweep."""

    steps: Annotated[int, Key(count(0, 10**10), "The budget, in updates")] = 1000
    score_every: Annotated[int | None, Key(count(1, 10**10), "Updates between two losses")] = None
    stop: Annotated[bool, Key(checks.flag, "Whether a run ends at the threshold")] = False


@dataclass(frozen=True)
class Racing(Conditions):
    """A race. Unset, the data's size decides."""

    budget: Annotated[float | None, Key(_work, "The work that one run may do")] = None
    studies: Annotated[int | None, Key(_several, "Independent tunings of each racer")] = None
    trials: Annotated[int | None, Key(_several, "Settings that a study tries")] = None
    tuning_seeds: Annotated[int | None, Key(_several, "Seeds that a trial runs on")] = None
    seeds: Annotated[int | None, Key(_several, "Fresh seeds for a study's best setting")] = None
    tuning_work: Annotated[float | None, Key(checks.positive, "The work that a study may do")] = (
        None
    )
    points: Annotated[int | None, Key(count(16, 10_000), "Checkpoints that score a run")] = None


@dataclass(frozen=True)
class Place(Record):
    """Where the work is done and kept."""

    out: Annotated[str | None, Key(text, "The folder for the results", literal=True)] = None
    cluster: Annotated[str | None, Key(text, "local, or tcp://HOST:PORT", literal=True)] = None


@dataclass(frozen=True)
class Pipeline(Record):
    """For reproduce and DVC."""

    url: Annotated[str | None, Key(text, "Download Cleveland from uci, or an address")] = None
    optimizers: Annotated[
        tuple[str, ...], Key(checks.names, "Those that are trained and swept, and join the race")
    ] = ("gd", "sgd", "newton", "adam")
    seeds: Annotated[int | None, Key(_several, "For each setting. Unset, up to 32")] = None
    pins: Annotated[
        dict[str, object] | None, Key(checks.keys, "For the race, as in {batch_size: 32}")
    ] = None
    own: Annotated[str, Key(text, "The folder where DVC watches your own files")] = "examples"


RECORDS = (Groups, Source, Table, Conditions, Tunable, Training, Racing, Place)
KEYS = {name: key for record in RECORDS for name, key in record.declared().items()}

# Those that a racer may have to itself. With another start, problem or goal it would be no race.
OWN_CONDITIONS = [k for k in Conditions.declared() if k not in ("init", "l2", "threshold", "seed")]

# Keys whose defaults stand in the files of conf/optimizer/.
FURTHER = {
    "beta2": checks.fraction,
    "decay": checks.fraction,
    "eps": checks.positive,
    "weight_decay": not_negative,
    "memory": count(1, 1000),
}


def check(name: str, value: Any, like: object = None) -> Any:
    """One value in its plain form. A setting of the user's own is a number `like` its default."""
    if name in Training.declared():
        return KEYS[name].check(name, value)
    if name not in FURTHER and isinstance(like, int):
        return checks.whole(name, int(value) if isinstance(value, bool) else value)
    return FURTHER.get(name, checks.finite)(name, value)
