"""Words that the terminal, the figures and the report share.

A run *reaches* the threshold when it first gets below it, which is what sweeps and the posts ask.
It *arrives* when it also stays there, which is what a race asks.
"""

from collections.abc import Mapping, Sequence

from gradrace.results.store import Results
from gradrace.results.summary import has_data, race_advice

NOT_REACHED, NOT_ARRIVED = "not reached", "did not arrive"
BEST_KNOWN = "best known loss"
LEAST_LOSS = {  # by the kind of optimum
    "known": "optimum",
    "finite": "optimum",
    "separable": "infimum",
    "partly separable": "infimum",
    "infimum": "infimum",
    "bound": "lower bound",  # of a network, in format 1
}


def printable(text: object) -> str:
    """Without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def label(text: object, most: int = 20) -> str:
    """Short enough for a figure. Names tend to differ at their ends, so the middle goes."""
    whole, half = printable(text), most // 2
    return whole if len(whole) <= most else f"{whole[: half - 1]}…{whole[-half:]}"


def listed(names: Sequence[str]) -> str:
    """A name may hold a comma itself."""
    return ("; " if any("," in name for name in names) else ", ").join(names)


def value(setting: object) -> str:
    return f"{setting:g}" if isinstance(setting, float) else str(setting)


def setting(key: str, chosen: object) -> str:
    return f"{key}={value(chosen)}"


def settings(chosen: Mapping[str, object]) -> str:
    return ", ".join(setting(key, each) for key, each in chosen.items())


def data_name(results: Results) -> str:
    return label(results.manifest["data"]["name"], 80)


def loss_name(results: Results) -> str:
    return "training loss" if has_data(results) else "loss"


def least_loss(results: Results) -> str:
    """What gaps are measured from. It is called the optimum only if it is one."""
    return LEAST_LOSS.get(results.manifest["optimum"]["kind"], BEST_KNOWN)


def advice(race: Results) -> list[str]:
    """Why runs missed, and which tuned values lie at an edge."""
    table = race.tables["ranking"]
    lines = [
        f"* {row.optimizer}: tuning ended at the edge of the range of "
        f"{str(row.at_edge).replace(' ', ' and ')}. A wider range may do better."
        for row in table[table.at_edge.notna()].itertuples()
    ]
    for (setting, reason), rows in table.groupby(["setting", "reason"], sort=False):
        shares = zip(rows.optimizer, 1 - rows.arrived, strict=True)
        who = ", ".join(f"{name} ({share:.0%} of runs)" for name, share in shares)
        remedy = race_advice(str(reason), race) if setting == "tuned" else None
        line = f"Missed {'when tuned' if setting == 'tuned' else 'untuned'}, {reason}: {who}."
        lines.append(f"{line} To try: {remedy}" if remedy else line)
    return lines
