"""Each claim of the posts: what was published, what the runs show, and the verdict that follows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradrace.posts.evidence import Evidence
from gradrace.results.stats import median
from gradrace.results.summary import by_setting
from gradrace.units import in_seconds


class Finding(NamedTuple):
    found: str
    verdict: str
    in_brief: str = ""  # for the report's opening


Check = Callable[[Evidence], Finding]


@dataclass(frozen=True)
class Claim:
    published: str
    figure: str  # the stem of the one that it stands beside
    check: Check
    question: str = ""  # if the report's opening answers it


CLAIMS: list[Claim] = []


def claim(published: str, figure: str, question: str = "") -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        CLAIMS.append(Claim(published, figure, check, question))
        return check

    return register


def check_claims(evidence: Evidence) -> dict[Claim, Finding]:
    return {each: each.check(evidence) for each in CLAIMS}


def _holds(condition: object) -> str:
    return "Holds" if condition else "Does not hold"


@claim("The training and test matrices are 237 × 14 and 60 × 14", "newton_vs_gd")
def _shapes(e: Evidence) -> Finding:
    data = e.studies["newton_vs_gd"].manifest["data"]
    audit, columns = data["audit"], data["columns"]
    found = (
        f"{audit['rows_read']} rows, {audit['rows_kept']} complete, {audit['positive_rows']} "
        f"positive: {data['rows']} × {columns} and {audit['test_rows']} × {columns}."
    )
    return Finding(found, _holds((data["rows"], audit["test_rows"], columns) == (237, 60, 14)))


@claim("Printed: Newton reaches 0.3596 in 33 steps", "newton_vs_gd")
def _newton_printed(e: Evidence) -> Finding:
    run = e.runs("newton_steps", alpha=0.1).iloc[0]
    found = (
        f"At α = 0.1, {run.updates} updates from zero weights, to {run.loss:.6f}. "
        "The post's steps count loss checks, which are one more."
    )
    return Finding(found, _holds(run.updates + 1 == 33 and abs(run.loss - 0.3596) < 1e-4))


@claim("Prose: Newton needs 9 steps", "newton_vs_gd")
def _newton_prose(e: Evidence) -> Finding:
    run = e.runs("newton_steps", alpha=0.4).iloc[0]
    found = (
        f"At the prose's α = 0.4, {run.updates} updates, to {run.loss:.6f}. So prose and code "
        f"describe different runs. At α = 1 it takes {e.updates('newton_steps', alpha=1):g}."
    )
    return Finding(found, _holds(run.updates + 1 == 9))


@claim("Printed: Adam is at 0.4328 after 5,000 steps", "time_to_threshold")
def _adam_printed(e: Evidence) -> Finding:
    low, high = e.runs("timed_adam").loss.quantile([0.05, 0.95])
    found = (
        f"90% of seeds end between {low:.3f} and {high:.3f}, and {e.reached('timed_adam')} ever "
        f"reach 0.36. With the prose's α = 0.4 and batch 32, {e.reached('prose_adam')} do."
    )
    return Finding(found, "Typical" if low <= 0.4328 <= high else "Not typical")


@claim(
    "Newton is 6.25 times (prose) or 12.5 times (printed) as fast as Adam",
    "time_to_threshold",
    question="Is Newton 6.25 times as fast as Adam?",
)
def _speed_up(e: Evidence) -> Finding:
    adam, newton = (e.times[e.times.optimizer == name].iloc[0] for name in ("adam", "newton"))
    ratio = adam.seconds / newton.seconds
    outcomes = {True: "reached 0.36", False: "gave up"}
    found = (
        f"Newton {outcomes[newton.reached]} after {in_seconds(newton.seconds)}. "
        f"Adam {outcomes[adam.reached]} after {in_seconds(adam.seconds)}, "
        f"which is {ratio:.1f} times as long on this machine."
    )
    if adam.reached and newton.reached:
        return Finding(found, _holds(ratio >= 6.25))
    if newton.reached:
        return Finding(found, "Only a lower bound: Adam never finished")
    return Finding(found, _holds(False))


@claim(
    "Adam's failure may be a bug",
    "adam_noise",
    question="Why does the first post's Adam never reach a loss of 0.36?",
)
def _bug(e: Evidence) -> Finding:
    optimum = e.optimum("timed_adam")
    settled = e.runs("decayed_alpha").loss <= 0.36
    in_brief = (
        f"The optimum, {optimum:.8f}, is only {0.36 - optimum:.4f} under the threshold. On the "
        f"post's batches of 4, {e.reached('timed_adam')} reach it. On the full batch, the same "
        f"Adam gets there in {e.updates('full_batch_adam'):g} updates."
    )
    found = (
        f"{in_brief} With α = 0.01 it reaches 0.36 in "
        f"{e.reached('small_alpha', batch_size=4)} at batch 4 (median "
        f"{e.updates('small_alpha', batch_size=4):,.0f} updates) and "
        f"{e.reached('small_alpha', batch_size=32)} at batch 32 (median "
        f"{e.updates('small_alpha', batch_size=32):,.0f}). With α/√t, {settled.sum()} of "
        f"{len(settled)} end below it."
    )
    is_noise = e.runs("full_batch_adam").reached.all() and settled.mean() > 0.5
    verdict = "No bug: it is gradient noise" if is_noise else "Not explained by noise"
    return Finding(found, verdict, in_brief)


@claim("Unstated: each batch is drawn afresh", "adam_noise")
def _sampling(e: Evidence) -> Finding:
    found = (
        "At α = 0.1 and batch 32, Adam reaches 0.36 within 1,000 updates in "
        f"{e.reached('sampling', sampling='random')} with fresh draws, and in "
        f"{e.reached('sampling', sampling='shuffle')} with reshuffled epochs."
    )
    shares = e.runs("sampling").groupby("sampling").reached.mean()
    matters = shares.max() - shares.min() > 0.2
    return Finding(found, "It matters" if matters else "It matters little")


@claim("Newton makes faster early progress than gradient descent", "newton_vs_gd")
def _early_progress(e: Evidence) -> Finding:
    newton, descent = e.updates("newton_steps", alpha=0.1), e.updates("gd_steps", alpha=0.1)
    bolder = e.updates("gd_steps", alpha=4)
    found = (
        f"At α = 0.1, {newton:g} updates to 0.36 against {descent:g}. "
        f"At α = 4, descent takes {bolder:g}."
    )
    caveat = " at α = 0.1, which is too small for descent" if bolder < newton < descent else ""
    return Finding(found, _holds(newton < descent) + caveat)


def _after_49(e: Evidence, batch_size: int | str) -> tuple[str, list[float]]:
    """Adam's and descent's median losses where the post's curves end, and Adam's leads."""
    texts, leads = [], []
    for alpha in e.runs("adam_by_alpha").alpha.unique():
        adam = median(e.losses("adam_by_alpha", alpha=alpha).loc[49])
        sgd = median(e.losses("sgd_by_alpha", alpha=alpha, batch_size=batch_size).loc[49])
        texts.append(f"{adam:.3f} against {sgd:.3f} at α = {alpha:g}")
        leads.append(sgd - adam)
    return ", ".join(texts), leads


@claim("Adam lowers the loss faster than SGD", "adam_vs_sgd")
def _adam_faster(e: Evidence) -> Finding:
    text, leads = _after_49(e, "full")
    alphas = e.runs("adam_by_alpha").alpha.unique()
    slight = [f"{alpha:g}" for alpha, lead in zip(alphas, leads, strict=True) if 0 < lead < 0.02]
    caveat = f", only slightly at α = {', '.join(slight)}" if slight else ""
    return Finding(f"Medians after 49 updates: {text}.", _holds(min(leads) > 0) + caveat)


@claim("Adam is less sensitive to α than SGD", "adam_vs_sgd")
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
    is_clear = abs(lead) >= 1.5 * grid_step
    return Finding(found, _holds(lead > 0) if is_clear else "No clear difference")


@claim("Not dividing the Hessian by n made Newton slow", "newton_vs_gd")
def _summed_hessian(e: Evidence) -> Finding:
    slow, fast = e.updates("summed_hessian"), e.updates("newton_steps", alpha=0.1)
    rows = e.rows("summed_hessian")
    found = f"It equals dividing α by {rows}, and takes {slow:,.0f} updates in place of {fast:g}."
    return Finding(found, _holds(slow > 10 * fast))


@claim('"SGD" uses batches of 16', "adam_vs_minibatch_sgd")
def _true_sgd(e: Evidence) -> Finding:
    text, leads = _after_49(e, 16)
    same = np.array_equal(np.sign(leads), np.sign(_after_49(e, "full")[1]))
    found = f"The post's code passes it every row. Adam against true mini-batch SGD: {text}."
    return Finding(found, f"Mislabelled, and the comparison {'stands' if same else 'changes'}")


@claim("Unstated: the scaler is fitted before the split", "newton_vs_gd")
def _leak(e: Evidence) -> Finding:
    moved = (e.losses("scaled_on_all") - e.losses("scaled_on_train")).abs().max()
    shift = dict(zip(e.runs("scaled_on_all").optimizer, moved, strict=True))
    found = (
        f"Fitting it on the training rows moves descent's curve by at most {shift['gd']:.0e}, "
        f"and Newton's by {shift['newton']:.0e}."
    )
    is_harmless = max(shift.values()) < 1e-3
    return Finding(found, "A leak, harmless here" if is_harmless else "A leak, and it shows")


@claim(
    "Second post: Adam beats gradient descent on XOR",
    "xor_adam_vs_gd",
    question="Does Adam beat gradient descent on XOR, as the second post says?",
)
def _xor(e: Evidence) -> Finding:
    adam = e.updates("xor", optimizer="adam")
    found = (
        f"The error falls below 0.01 in {e.reached('xor', optimizer='adam')} for Adam (median "
        f"epoch {adam / e.rows('xor'):g}), and in {e.reached('xor', optimizer='gd')} for descent."
    )
    return Finding(found, _holds(adam < e.updates("xor", optimizer="gd")), in_brief=found)


@claim("Second post: its formulas and code are Adam", "xor_adam_vs_gd")
def _xor_by_epoch(e: Evidence) -> Finding:
    paper = e.updates("xor", optimizer="adam") / e.rows("xor")
    post = e.updates("xor_by_epoch") / e.rows("xor_by_epoch")
    found = (
        "The formulas have w where the gradient belongs. The code corrects the bias by epoch, not "
        f"by update, which moves that median from epoch {paper:g} to {post:g}."
    )
    pace = "slower" if post > paper else "no slower"
    return Finding(found, f"Not Kingma and Ba's rule, and {pace}")
