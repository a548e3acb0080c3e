"""Timing side by side."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gradrace.units import in_seconds, significant

Run = Callable[[], Any]  # does the work, and returns its losses
AGREEMENT = 1e-8
BRIEF, SETTLING = 0.2, 3.0  # seconds


def medians(runs: Mapping[str, Run], repeats: int) -> dict[str, float]:
    """The repeats are interleaved, so that all feel the machine's moods alike."""
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(repeats):
        for name, run in runs.items():
            time.sleep(0.2)  # lets the last contender's threads stop spinning
            if seconds[name] and seconds[name][-1] < BRIEF:
                run()  # wakes the cores again
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return {name: float(np.median(times)) for name, times in seconds.items()}


def against(work: str, ours: Run, peers: Mapping[str, Run], repeats: int = 9) -> str:
    """A row for the fastest of the peers. The first call of each is its warm-up, and is checked."""
    losses = ours()
    differs = max(difference(losses, peer()) for peer in peers.values())
    if len(peers) > 1:  # a slow way may free gigabytes, which keeps a core busy in the next turn
        once = medians(peers, repeats=1)
        peers = {name: peers[name] for name in peers if once[name] < 2 * min(once.values())}
        time.sleep(SETTLING)
    seconds = medians({"gradrace": ours, **peers}, repeats)
    fastest = min(peers, key=seconds.__getitem__)
    return row(work, seconds["gradrace"], fastest, seconds[fastest], differs)


def difference(ours: Any, theirs: Any) -> float:
    differs = float(np.abs(np.asarray(ours) - np.asarray(theirs)).max())
    if not differs <= AGREEMENT:
        raise SystemExit(f"The losses differ by {differs:.1e}, so this is not the same work.")
    return differs


def row(work: str, ours: float, peer: str, theirs: float, differs: float) -> str:
    cells = [work, in_seconds(ours), peer, in_seconds(theirs), f"{significant(theirs / ours)}×"]
    return f"| {' | '.join(cells)} | {differs:.0e} |"
