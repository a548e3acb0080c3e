"""The test loss and accuracy along a run.

The loop never sees a test row. It keeps the weights at some checkpoints, and they are scored here.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gradrace.core.arrays import Flags, Integers
from gradrace.core.loop import Trace
from gradrace.results.store import METRICS
from gradrace.runs import outcome
from gradrace.runs.job import Job
from gradrace.runs.task import Task

POINTS = 32  # of a curve, besides its start
ROOM = 2**23  # weights that one job's snapshots may hold: 64 MB


def most_snapshots(job: Job, size: int) -> int:
    return max(3, ROOM // (len(job) * size))


def spread_out(job: Job, size: int) -> tuple[int, ...]:
    """The checkpoints of a curve: the start, and then evenly along a log axis."""
    later = job.checkpoints[1:]
    count = min(POINTS, most_snapshots(job, size) - 1)
    wanted = np.geomspace(later[0], later[-1], count) if later.size else later
    return (0, *np.unique(1 + np.searchsorted(later, wanted)).tolist())


def watching(jobs: Sequence[Job], size: int) -> Iterator[Job]:
    """Jobs of one setting, of which the first is the largest, all with the same snapshots."""
    return (replace(job, snapshots=spread_out(jobs[0], size)) for job in jobs)


@dataclass(frozen=True)
class Tester:
    """Replaces each snapshot's weights in `Trace.path` by its `METRICS`, before it is kept."""

    task: Task

    @property
    def key(self) -> object:
        return METRICS

    def __call__(self, job: Job, trace: Trace) -> Trace:
        is_taken = np.array(job.snapshots, np.int64) < trace.points[:, None]
        wanted = self.wanted(job, trace) & is_taken
        scores = np.full((*wanted.shape, len(METRICS)), np.nan)
        if wanted.any():
            weights = trace.path.reshape(wanted.size, -1) if wanted.all() else trace.path[wanted]
            tested = self.task.test(weights)
            scores[wanted] = np.column_stack([tested[name] for name in METRICS])
        return trace._replace(path=scores)

    def wanted(self, job: Job, trace: Trace) -> Flags:
        """Which snapshots of each run to score."""
        return np.ones(trace.path.shape[:2], bool)


def curves(
    job: Job, tested: Trace, snapshots: Sequence[int], ids: Integers, ends: Mapping[str, object]
) -> outcome.Columns:
    """Rows of the table `test_curves`, at these snapshots. Each run closes with its `ends`."""
    shown, last = np.array(snapshots), tested.points - 1
    run, place = np.nonzero(np.arange(len(shown)) <= np.searchsorted(shown, last)[:, None])
    point = np.minimum(shown[place], last[run])
    scores = tested.path[run, np.searchsorted(job.snapshots, shown[place])]
    columns: outcome.Columns = {
        "run": ids[run],
        "update": tested.updates[run, point].astype(np.int64),
    }
    if job.by_work:
        columns["work"] = job.checkpoints[point]
    for name, along in zip(METRICS, scores.T, strict=False):
        columns[name] = np.where(point < last[run], along, np.asarray(ends[name])[run])
    return columns
