import pickle
import sys

import numpy as np
import pytest
from scipy.special import expit

import gradrace
from gradrace.optimizers.catalog import resolve
from gradrace.runs.task import Task

torch = pytest.importorskip("torch")
MLP = {"model": "mlp", "hidden": [6]}
CLOSE = {"rtol": 0, "atol": 1e-9}


@pytest.fixture(scope="module")
def three_classes():
    return np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 3


def by_pytorch(data, make, steps, clip=np.inf):
    """Full-batch training as a PyTorch user would write it."""
    X, y = torch.tensor(data.X), torch.tensor(data.y)
    w = torch.zeros(14, dtype=torch.float64, requires_grad=True)
    optimizer, calls = make([w]), []

    def closure():
        optimizer.zero_grad()
        calls.append(loss := torch.nn.functional.binary_cross_entropy_with_logits(X @ w, y))
        loss.backward()
        torch.nn.utils.clip_grad_norm_([w], clip)
        return loss

    for _ in range(steps):
        optimizer.step(closure)
    return w.detach().numpy(), len(calls)


def test_adam_follows_the_built_in_one_for_the_same_work(cleveland):
    keys = {"alpha": 0.05, "beta": 0.8, "warmup": 9, "clip": 0.3, "schedule": "cosine"}
    both = gradrace.sweep(
        cleveland, optimizer=["adam", torch.optim.Adam], seed=[3, 4], steps=60, **keys
    )
    assert list(both.runs.optimizer) == ["adam", "adam", "torch_Adam", "torch_Adam"]
    np.testing.assert_allclose(both.weights[:2], both.weights[2:], **CLOSE)
    assert both.runs.work.nunique() == 1
    assert resolve("torch.optim.Adam").tune == resolve("adam").tune


def test_clipping_is_pytorchs(cleveland):
    theirs, _ = by_pytorch(cleveland, lambda w: torch.optim.SGD(w, 0.5, 0.9), 30, clip=0.2)
    ours = gradrace.fit(
        cleveland, None, "gd", alpha=0.5, beta=0.9, clip=0.2, init="zeros", steps=30
    )
    np.testing.assert_allclose(ours.w, theirs, **CLOSE)


def test_a_closure_is_charged_for_each_call(cleveland):
    options = {"line_search_fn": "strong_wolfe", "max_iter": 4}
    theirs, calls = by_pytorch(cleveland, lambda w: torch.optim.LBFGS(w, **options), 2)
    entered = gradrace.torch_optimizer(torch.optim.LBFGS, **options)
    ours = gradrace.sweep(cleveland, optimizer=entered, init="zeros", steps=2)
    np.testing.assert_allclose(ours.weights.iloc[0], theirs, **CLOSE)
    assert ours.runs.gradients[0] == calls > 2


def test_muon_is_pytorchs_with_adam_for_the_biases(three_classes, monkeypatch):
    class Both(torch.optim.Optimizer):
        def __init__(self, params, lr=0.1):
            super().__init__(params, {"lr": lr})
            options = {"weight_decay": 0, "adjust_lr_fn": "match_rms_adamw"}
            self.parts = [
                torch.optim.Muon(params[::2], lr, **options),
                torch.optim.Adam(params[1::2], lr, betas=(0.95, 0.999)),
            ]

        def step(self):
            for part in self.parts:
                part.step()

    monkeypatch.setattr(torch.Tensor, "bfloat16", torch.Tensor.clone)
    both = gradrace.sweep(*three_classes, ["muon", Both], batch_size=8, steps=20, **MLP)
    np.testing.assert_allclose(both.weights.iloc[0], both.weights.iloc[1], **CLOSE)
    # PyTorch counts its own products, which are most of the work.
    assert both.runs.work[0] == pytest.approx(both.runs.work[1], rel=0.2)
    assert both.runs.work[0] > 2 * both.runs.gradients[0]


class Averaged(torch.optim.Optimizer):
    """Noisy descent that rebinds its parameters, and shows their average in `eval` mode."""

    def __init__(self, params, lr=0.1, noise=0):
        super().__init__(params, {"lr": lr, "noise": noise})

    def step(self, closure=None):
        (group,) = self.param_groups
        for p in group["params"]:
            p.data = p.data - group["lr"] * p.grad + group["noise"] * torch.randn_like(p)
            self.state[p].setdefault("past", []).append(p.data)
        self.zero_grad()

    def train(self):
        for p, state in self.state.items():
            p.data = state["past"][-1]

    def eval(self):
        for p, state in self.state.items():
            p.data = torch.stack(state["past"]).mean(dim=0)


def test_it_is_scored_at_its_weights_for_evaluation(cleveland):
    X, y, path = cleveland.X, cleveland.y, [np.zeros(14)]
    for _ in range(9):
        path.append(path[-1] - 0.1 * X.T @ (expit(X @ path[-1]) - y) / len(y))
    run = gradrace.fit(X, y, Averaged, batch_size="full", init="zeros", steps=9)
    np.testing.assert_allclose(run.w, np.mean(path[1:], axis=0), **CLOSE)


def test_its_noise_follows_the_seed_and_leaves_the_users_alone(cleveland):
    before = torch.get_rng_state()
    keys = {"noise": 0.5, "init": "zeros", "batch_size": "full", "steps": 3}
    losses = [gradrace.fit(cleveland, None, Averaged, seed=s, **keys).loss for s in (0, 1, 0)]
    assert losses[0] == losses[2] != losses[1]
    assert torch.equal(before, torch.get_rng_state())


def test_a_class_in_a_file_is_known_again_until_it_is_edited(cleveland, tmp_path):
    def entered(factor):
        (tmp_path / "mine.py").write_text(
            "import torch, gradrace\n"
            "class Mine(torch.optim.SGD):\n"
            "    def __init__(self, params, **options): super().__init__(params, **options)\n"
            "    def step(self):\n"
            f"        for _ in range({factor}): super().step()\n"
            "mine = gradrace.torch_optimizer(Mine, alpha=0.1)\n"
        )
        return resolve(tmp_path / "mine.py")

    used = entered(2)
    gradrace.fit(cleveland, optimizer=used, steps=1)
    sent = pickle.loads(pickle.dumps(used))
    assert sent.step.fingerprint == entered(2).step.fingerprint != entered(3).step.fingerprint
    ours, theirs = (
        gradrace.fit(cleveland, None, sent),
        gradrace.fit(cleveland, None, "sgd", alpha=0.2),
    )
    np.testing.assert_allclose(ours.w, theirs.w, **CLOSE)
    with pytest.raises(ValueError, match=r"mine\.py, line 5: ZeroDivisionError"):
        gradrace.fit(cleveland, optimizer=entered("1 // 0"))


def test_a_subclass_keeps_the_options_that_it_sets(cleveland):
    class Heavy(torch.optim.SGD):
        def __init__(self, params, **options):
            super().__init__(params, **{"momentum": 0.9, **options})

    ours = gradrace.fit(cleveland, None, Heavy, alpha=0.1, steps=9)
    theirs = gradrace.fit(cleveland, None, "sgd", alpha=0.1, beta=0.9, steps=9)
    np.testing.assert_allclose(ours.w, theirs.w, **CLOSE)


def test_a_factorization_is_not_ranked_on_work(cleveland):
    class Whitened(torch.optim.SGD):
        def step(self):
            torch.linalg.eigh(torch.eye(3))
            super().step()

    assert "torch.linalg.eigh" in Task(cleveland).admit(resolve(Whitened)).uncounted
    assert Task(cleveland).admit(resolve(torch.optim.Adafactor)).uncounted is None


def test_the_command_line_takes_a_class_and_a_variant_of_one(cli, tmp_path, quick):
    (tmp_path / "slow.yaml").write_text("rule: torch.optim.RMSprop\nown_alpha: 0.9\nbeta: 0.5")
    assert "NAdam" in cli("train", "optimizer=torch.optim.NAdam", "optimizer.eps=0.1", "steps=5")
    terms = [f"{key}={value}" for key, value in (quick | {"budget": 5, "studies": 1}).items()]
    cli("compare", "optimizer=torch.optim.NAdam,slow.yaml,adam", "batch_size=64", *terms, "out=a")
    assert set(gradrace.read_results("a").ranking.optimizer) == {"NAdam", "slow", "adam"}


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("torch.nn.Linear", "is no PyTorch optimizer"),
        ("os.getcwd", "is no PyTorch optimizer"),
        ("torch.optim.Nadam", "cannot be imported"),
        ("torch.optim.Muon", "Muon cannot run here: .*2D"),
    ],
)
def test_a_wrong_name_is_explained(cleveland, choice, message):
    with pytest.raises(ValueError, match=message):
        gradrace.fit(cleveland, optimizer=choice)


@pytest.mark.parametrize(
    ("given", "message"), [({"alpha": 0.1}, "alpha of its own"), ({"epsilon": 1}, "mean 'eps'")]
)
def test_a_wrong_argument_is_explained(given, message):
    with pytest.raises(ValueError, match=message):
        gradrace.torch_optimizer(torch.optim.RMSprop, **given)


def test_pytorchs_absence_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match="pip install torch"):
        resolve("torch.optim.Adam")
