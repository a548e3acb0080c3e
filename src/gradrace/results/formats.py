"""Results of earlier formats, brought up to the present one as they are read."""

import pandas as pd

from gradrace.results.manifest import Manifest
from gradrace.results.stats import tail

LEAVES_OUT_TUNING = (
    "This race is of result format 1. Its intervals leave out tuning, so its verdict may not "
    "repeat. Race again for intervals that cover it."
)


def upgrade(manifest: Manifest, tables: dict[str, pd.DataFrame]) -> None:
    """Format 1 tuned each racer once, so its race is a race of one study."""
    if manifest["format"] > 1:
        return
    if "clock" in tables:  # the pipeline stores it apart from its race
        tables["clock"]["study"] = 0
    if "data" in manifest:
        hidden = manifest["data"].get("hidden")
        name, settings = ("sigmoid_net", {"hidden": hidden}) if hidden else ("logistic", {})
        manifest["data"]["model"] = {"name": name, "settings": settings, "code": ""}
    if manifest["kind"] != "race":
        return
    for name in ("runs", "arrivals", "trials"):
        tables[name]["study"] = 0
    manifest["settings"]["studies"] = 1
    manifest["notes"].append(LEAVES_OUT_TUNING)
    manifest |= {"winner": None, "threshold_in_doubt": False}
    for racer in manifest["optimizers"].values():
        racer |= {"studies": [racer["tuned"]], "slack": 1.0, "uncounted": None}
    if "ranking" in tables:
        manifest["bootstrapped"] = True
        keys = ["optimizer", "setting"]
        tails = tables["runs"].groupby(keys).work_to_threshold.agg(tail).rename("work_tail")
        unknown = dict.fromkeys(["ratio", "ratio_low", "ratio_high"], float("nan"))
        tables["ranking"] = tables["ranking"].join(tails, on=keys).assign(counted=True, **unknown)
