"""What a tuning run is worth: its work to arrive, made smooth and wary. Lower is better.

The work alone would be a poor guide. It is flat between two updates, it says nothing of a run that
was cut off, and it is least at the edge of stability, where fresh seeds fail.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradrace.core.arrays import Flags, Integers, Matrix, Vector
from gradrace.core.loop import Trace
from gradrace.results.stats import DEADLINE
from gradrace.runs.job import Job

MISS = 2.0  # a run that is cut off scores at least this many times its cap
TIE_BREAK = 0.02  # less than a step of the grid
SETTLED = 2.0  # times its arrival: from here on, a run's ups and downs are noise
SIGMAS = 2.8  # how far above its mean the noise is expected to peak in a whole run
SAFE = 0.8  # of the threshold's gap. Noise that peaks higher raises the score.


class Scores(NamedTuple):
    score: Vector
    work: Vector  # to arrive. It is infinite for a run that was cut off
    at_once: Flags  # whether the run had arrived by its first checkpoint already


@dataclass(frozen=True)
class Goal:
    threshold: float
    floor: float  # a loss below the threshold, which gaps are measured from
    seeds: int  # that tune

    def score(self, job: Job, trace: Trace, rows: int) -> Scores:
        checkpoints, last = job.checkpoints, trace.points - 1
        columns = np.arange(trace.points.max())
        scored = columns <= last[:, None]
        gaps = (trace.loss[:, : columns.size] - self.floor) / (self.threshold - self.floor)
        gaps = np.fmin(gaps, 1e300).clip(min=1e-300)  # 1 at the threshold. NaN becomes the worst.

        after_last_above = np.where(scored & (gaps > 1), columns + 1, 0).max(axis=1)
        first = np.minimum(after_last_above, last)
        arrived = (after_last_above <= last) & (checkpoints[first] <= DEADLINE * checkpoints[-1])
        work = checkpoints[first] * (1 - TIE_BREAK * _to_spare(gaps, first))

        settled = scored & (checkpoints[columns] >= SETTLED * checkpoints[first, None])
        peak = _noise_peak(gaps, settled, sampled=job.runs.batch_sizes < rows)
        safe, most = (SAFE, 2) if self.seeds > 2 else (SAFE / 2, 6)  # few seeds flatter a setting
        wary = work * (peak / safe).clip(1, most) ** 2

        excess = np.log(gaps[np.arange(len(gaps)), last].clip(min=1))
        rebounded = (scored & (gaps <= 1)).any(axis=1)
        missed = MISS * np.maximum(checkpoints[last], job.cap) * (1 + excess + rebounded)
        at_once = after_last_above == 0
        return Scores(np.where(arrived, wary, missed), np.where(arrived, work, np.inf), at_once)


def _to_spare(gaps: Matrix, first: Integers) -> Vector:
    """The share of its last step that a run did not need, in log gap."""
    runs = np.arange(len(gaps))
    before, after = np.log(gaps[runs, np.maximum(first - 1, 0)]), np.log(gaps[runs, first])
    return np.where(before > after, -after / np.maximum(before - after, 1e-300), 0.0)


def _noise_peak(gaps: Matrix, settled: Flags, sampled: Flags) -> Vector:
    """How high each run's gap may climb again. It is 0 for a run that only falls."""
    rises = settled[:, :-1] & settled[:, 1:] & (gaps[:, 1:] > gaps[:, :-1])
    highest = np.where(rises, gaps[:, 1:], 0).max(axis=1, initial=0)
    # A noisy gap is a sum of squares, whose cube root is near normal (Wilson and Hilferty, 1931).
    # So a short stretch tells of its rare peaks too.
    roots = np.where(settled, np.cbrt(gaps.clip(max=1)), 0)
    count = np.maximum(1, settled.sum(axis=1))
    mean = roots.sum(axis=1) / count
    deviation = np.sqrt(((roots**2).sum(axis=1) / count - mean**2).clip(min=0))
    expected = (mean + SIGMAS * deviation) ** 3
    peak: Vector = np.where(sampled & (highest > 0), np.maximum(highest, expected), highest)
    return peak
