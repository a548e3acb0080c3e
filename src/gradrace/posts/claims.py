"""Each claim of the posts: what was published, what the runs show, and the verdict that follows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gradrace.results.stats import median
from gradrace.results.store import Results
from gradrace.results.summary import by_setting, cost
from gradrace.units import in_seconds

Finding = tuple[str, str]  # what was found, and the verdict
CLAIMS: dict[str, Callable[["Evidence"], Finding]] = {}


@dataclass(frozen=True)
class Evidence:
    studies: Mapping[str, Results]
    times: pd.DataFrame

    def runs(self, study: str, **where: Any) -> pd.DataFrame:
        runs = self.studies[study].runs
        return runs[(runs[list(where)] == pd.Series(where, dtype=object)).all(axis=1)]

    def losses(self, study: str, **where: Any) -> pd.DataFrame:
        """A row for each update, and a column for each run."""
        curves = self.studies[study].curves
        chosen = curves[curves.run.isin(self.runs(study, **where).run)]
        return chosen.pivot(index="update", columns="run", values="loss")

    def updates(self, study: str, **where: Any) -> float:
        return float(median(cost(self.runs(study, **where), "updates_to_threshold")))

    def reached(self, study: str, **where: Any) -> str:
        runs = self.runs(study, **where)
        return f"{runs.reached.sum()} of {len(runs)} seeds"


def check_claims(evidence: Evidence) -> pd.DataFrame:
    rows = [(published, *check(evidence)) for published, check in CLAIMS.items()]
    return pd.DataFrame(rows, columns=["published", "found", "verdict"])


def claim(published: str) -> Callable[[Callable[[Evidence], Finding]], None]:
    return lambda check: CLAIMS.__setitem__(published, check)


def _holds(condition: Any) -> str:
    return "Holds" if condition else "Does not hold"


@claim("The training and test matrices are 237 × 14 and 60 × 14")
def _shapes(e: Evidence) -> Finding:
    data = e.studies["newton_vs_gd"].manifest["data"]
    audit, columns = data["audit"], data["columns"]
    found = (
        f"{audit['rows_read']} rows, {audit['rows_kept']} complete, {audit['positive_rows']} "
        f"positive: {data['rows']} × {columns} and {audit['test_rows']} × {columns}."
    )
    return found, _holds((data["rows"], audit["test_rows"], columns) == (237, 60, 14))


@claim("Printed: Newton reaches 0.3596 in 33 steps")
def _newton_printed(e: Evidence) -> Finding:
    run = e.runs("newton_steps", alpha=0.1).iloc[0]
    found = (
        f"At α = 0.1, {run.updates} updates from zero weights, to {run.loss:.6f}. "
        "The post's steps count loss checks, which are one more."
    )
    return found, _holds(run.updates + 1 == 33 and abs(run.loss - 0.3596) < 1e-4)


@claim("Prose: Newton needs 9 steps")
def _newton_prose(e: Evidence) -> Finding:
    run = e.runs("newton_steps", alpha=0.4).iloc[0]
    found = (
        f"At the prose's α = 0.4, {run.updates} updates, to {run.loss:.6f}. So prose and code "
        f"describe different runs. At α = 1 it takes {e.updates('newton_steps', alpha=1):g}."
    )
    return found, _holds(run.updates + 1 == 9)


@claim("Printed: Adam is at 0.4328 after 5,000 steps")
def _adam_printed(e: Evidence) -> Finding:
    low, high = e.runs("timed_adam").loss.quantile([0.05, 0.95])
    found = (
        f"90% of seeds end between {low:.3f} and {high:.3f}, and {e.reached('timed_adam')} ever "
        f"reach 0.36. With the prose's α = 0.4 and batch 32, {e.reached('prose_adam')} do."
    )
    return found, "Typical" if low <= 0.4328 <= high else "Not typical"


@claim("Newton is 6.25 times (prose) or 12.5 times (printed) as fast as Adam")
def _speed_up(e: Evidence) -> Finding:
    adam, newton = (e.times[e.times.optimizer == name].iloc[0] for name in ("adam", "newton"))
    ratio = adam.seconds / newton.seconds
    found = (
        f"Newton {'arrived' if newton.reached else 'gave up'} after {in_seconds(newton.seconds)}. "
        f"Adam {'arrived' if adam.reached else 'gave up'} after {in_seconds(adam.seconds)}, "
        f"which is {ratio:.1f} times as long on this machine."
    )
    if adam.reached and newton.reached:
        return found, _holds(ratio >= 6.25)
    return found, "Only a lower bound: Adam never finished" if newton.reached else _holds(False)


@claim("Adam's failure may be a bug")
def _bug(e: Evidence) -> Finding:
    optimum = e.studies["timed_adam"].manifest["optimum"]["loss"]
    settled = e.runs("decayed_alpha").loss <= 0.36
    found = (
        f"The optimum, {optimum:.8f}, is only {0.36 - optimum:.4f} under the threshold. On the "
        f"full batch, the same Adam gets there in {e.updates('full_batch_adam'):g} updates. With "
        f"α = 0.01 it touches 0.36 in {e.reached('small_alpha', batch_size=4)} at batch 4 (median "
        f"{e.updates('small_alpha', batch_size=4):,.0f} updates) and "
        f"{e.reached('small_alpha', batch_size=32)} at batch 32 (median "
        f"{e.updates('small_alpha', batch_size=32):,.0f}). With α/√t, {settled.sum()} of "
        f"{len(settled)} end below it."
    )
    is_noise = e.runs("full_batch_adam").reached.all() and settled.mean() > 0.5
    return found, "No bug: it is gradient noise" if is_noise else "Not explained by noise"


@claim("Unstated: each batch is drawn afresh")
def _sampling(e: Evidence) -> Finding:
    found = (
        "At α = 0.1 and batch 32, Adam touches 0.36 within 1,000 updates in "
        f"{e.reached('sampling', sampling='random')} with fresh draws, and in "
        f"{e.reached('sampling', sampling='shuffle')} with reshuffled epochs."
    )
    shares = e.runs("sampling").groupby("sampling").reached.mean()
    return found, "It matters" if shares.max() - shares.min() > 0.2 else "It matters little"


@claim("Newton makes faster early progress than gradient descent")
def _early_progress(e: Evidence) -> Finding:
    newton, descent = e.updates("newton_steps", alpha=0.1), e.updates("gd_steps", alpha=0.1)
    bolder = e.updates("gd_steps", alpha=4)
    found = (
        f"At α = 0.1, {newton:g} updates to 0.36 against {descent:g}. "
        f"At α = 4, descent takes {bolder:g}."
    )
    caveat = " at α = 0.1, which is too small for descent" if bolder < newton < descent else ""
    return found, _holds(newton < descent) + caveat


def _after_49(e: Evidence, batch_size: Any) -> tuple[str, list[float]]:
    """Adam's and descent's median losses where the post's curves end, and Adam's leads."""
    texts, leads = [], []
    for alpha in e.runs("adam_by_alpha").alpha.unique():
        adam = median(e.losses("adam_by_alpha", alpha=alpha).loc[49])
        sgd = median(e.losses("sgd_by_alpha", alpha=alpha, batch_size=batch_size).loc[49])
        texts.append(f"{adam:.3f} against {sgd:.3f} at α = {alpha:g}")
        leads.append(sgd - adam)
    return ", ".join(texts), leads


@claim("Adam lowers the loss faster than SGD")
def _adam_faster(e: Evidence) -> Finding:
    text, leads = _after_49(e, "full")
    alphas = e.runs("adam_by_alpha").alpha.unique()
    slight = [f"{alpha:g}" for alpha, lead in zip(alphas, leads, strict=True) if 0 < lead < 0.02]
    caveat = f", only slightly at α = {', '.join(slight)}" if slight else ""
    return f"Medians after 49 updates: {text}.", _holds(min(leads) > 0) + caveat


@claim("Adam is less sensitive to α than SGD")
def _sensitivity(e: Evidence) -> Finding:
    table = by_setting(e.runs("alpha_range"), ["optimizer", "alpha"])
    good = table[table.reached > 0.5].groupby("optimizer").alpha.agg(["min", "max"])
    decades = np.log10(good["max"] / good["min"]).reindex(["adam", "gd"]).fillna(0)
    spans = ", and ".join(
        f"for {'Adam' if name == 'adam' else 'SGD'} from {low:.2g} to {high:.2g} "
        f"({decades[name]:.1f} decades)"
        for name, low, high in good.itertuples()
    )
    found = (
        f"In 1,000 updates on batches of 16, most seeds come within 0.01 of the optimum {spans}."
    )
    lead, grid_step = decades["adam"] - decades["gd"], np.diff(np.log10(table.alpha[:2]))[0]
    return found, "No clear difference" if abs(lead) < 1.5 * grid_step else _holds(lead > 0)


@claim("Not dividing the Hessian by n made Newton slow")
def _summed_hessian(e: Evidence) -> Finding:
    slow, fast = e.updates("summed_hessian"), e.updates("newton_steps", alpha=0.1)
    rows = e.studies["summed_hessian"].manifest["data"]["rows"]
    found = f"It equals dividing α by {rows}, and takes {slow:,.0f} updates in place of {fast:g}."
    return found, _holds(slow > 10 * fast)


@claim('"SGD" uses batches of 16')
def _true_sgd(e: Evidence) -> Finding:
    text, leads = _after_49(e, 16)
    same = np.array_equal(np.sign(leads), np.sign(_after_49(e, "full")[1]))
    found = f"The post's code passes it every row. Adam against true mini-batch SGD: {text}."
    return found, f"Mislabelled, and the comparison {'stands' if same else 'changes'}"


@claim("Unstated: the scaler is fitted before the split")
def _leak(e: Evidence) -> Finding:
    moved = (e.losses("scaled_on_all") - e.losses("scaled_on_train")).abs().max()
    shift = dict(zip(e.runs("scaled_on_all").optimizer, moved, strict=True))
    found = (
        f"Fitting it on the training rows moves descent's curve by at most {shift['gd']:.0e}, "
        f"and Newton's by {shift['newton']:.0e}."
    )
    return found, f"A leak, {'harmless here' if max(shift.values()) < 1e-3 else 'and it shows'}"


@claim("Second post: Adam beats gradient descent on XOR")
def _xor(e: Evidence) -> Finding:
    adam = e.updates("xor", optimizer="adam")
    found = (
        f"The error falls below 0.01 in {e.reached('xor', optimizer='adam')} for Adam (median "
        f"epoch {adam / 4:g}), and in {e.reached('xor', optimizer='gd')} for descent."
    )
    return found, _holds(adam < e.updates("xor", optimizer="gd"))


@claim("Second post: its formulas and code are Adam")
def _xor_by_epoch(e: Evidence) -> Finding:
    paper, post = e.updates("xor", optimizer="adam") / 4, e.updates("xor_by_epoch") / 4
    found = (
        "The formulas have w where the gradient belongs. The code corrects the bias by epoch, not "
        f"by update, which moves that median from epoch {paper:g} to {post:g}."
    )
    return found, f"Not Kingma and Ba's rule, and {'slower' if post > paper else 'no slower'}"
