"""`gradrace.torch_model`, against plain PyTorch."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gradrace
from gradrace.datasets import from_arrays
from gradrace.runs.task import Task

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

X = np.random.default_rng(0).normal(size=(49, 4))
CLASSES = X[:, :3].argmax(axis=1)
NAMES = np.array(["a", "b", "c"])[CLASSES]


def network(outputs=3):
    return nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.LayerNorm(8), nn.Linear(8, outputs))


def squeezed(outputs, y):
    return ((outputs.squeeze() - y) ** 2).mean()


@pytest.mark.parametrize(
    ("outputs", "loss", "y", "targets"),
    [
        (3, F.cross_entropy, NAMES, CLASSES),
        (3, lambda out, y: F.cross_entropy(out, y.long()), 10 * CLASSES + 1, CLASSES),
        (1, nn.BCEWithLogitsLoss(), 1 + (X[:, 0] > 0), 1.0 * (X[:, :1] > 0)),
        (1, F.mse_loss, 10 * CLASSES + 1, 10.0 * CLASSES[:, None] + 1),
        (1, squeezed, X[:, 0] ** 2, X[:, 0] ** 2),
    ],
)
def test_adam_follows_plain_pytorch(outputs, loss, y, targets):
    model = gradrace.torch_model(lambda: network(outputs), loss)
    keys = {"alpha": 0.01, "batch_size": 16, "sampling": "ordered", "seed": 7, "l2": 0.1}
    run = gradrace.fit(X, y, "adam", model=model, steps=12, **keys)

    torch.manual_seed(7)
    module, rows, targets = network(outputs).double(), torch.tensor(X), torch.tensor(targets)
    weights = [each for name, each in module.named_parameters() if name.endswith("weight")]
    adam, losses = torch.optim.Adam(module.parameters(), lr=0.01), []

    def objective(batch):
        penalty = sum((each**2).sum() for each in weights) * 0.1 / 2
        return loss(module(rows[batch]), targets[batch]) + penalty

    for step in range(12):
        adam.zero_grad()
        objective(slice(step % 4 * 16, step % 4 * 16 + 16)).backward()
        adam.step()
        losses.append(objective(slice(None)).item())
    np.testing.assert_allclose(run.losses[1:], losses, rtol=1e-9)
    for block, parameter in zip(run.blocks, module.parameters(), strict=True):
        np.testing.assert_allclose(block, parameter.detach().numpy(), atol=1e-9, strict=True)


@pytest.mark.parametrize(
    ("outputs", "loss", "y"),
    [
        (3, F.cross_entropy, NAMES),
        (1, F.binary_cross_entropy_with_logits, np.where(X[:, 0] > 0, "up", "down")),
        (1, F.mse_loss, X[:, 0] + 3),
    ],
)
def test_it_predicts_labels_or_numbers(outputs, loss, y):
    model = gradrace.torch_model(lambda: nn.LazyLinear(outputs), loss)
    predicted = gradrace.fit(X, y, "lbfgs", model=model, steps=30).predict(X)
    assert predicted.tolist() == pytest.approx(y.tolist())


def test_a_file_trains_at_the_command_line_with_held_out_accuracy(cli):
    Path("net.py").write_text(
        "import torch, gradrace\n"
        "net = gradrace.torch_model(lambda: torch.nn.LazyLinear(2), torch.nn.CrossEntropyLoss())\n"
    )
    cli("train", "model=net.py", "steps=100", "out=r")
    assert gradrace.read_results("r").runs.test_accuracy[0] > 0.75


def test_a_run_is_a_function_of_its_seed_and_leaves_pytorch_alone(caplog):
    kept = nn.Linear(4, 4).requires_grad_(False)
    model = gradrace.torch_model(
        lambda: nn.Sequential(kept, nn.Dropout(), nn.Linear(4, 3)), F.cross_entropy
    )
    before = torch.get_rng_state(), torch.get_num_threads()
    with torch.no_grad():
        runs = [gradrace.fit(X, NAMES, model=model, steps=5, seed=seed) for seed in (1, 1, 2)]
    assert runs[0].loss == runs[1].loss != runs[2].loss
    assert [block.shape for block in runs[0].blocks] == [(3, 4), (3,)]
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1], kept.weight.dtype) == (torch.get_num_threads(), torch.float32)
    assert "Dropout is off" in caplog.text


def test_it_travels_is_safe_among_threads_and_keeps_its_identity():
    def task(smoothing):
        loss = nn.CrossEntropyLoss(torch.ones(3), label_smoothing=smoothing)
        return Task(from_arrays(X, NAMES), gradrace.torch_model(network, loss))

    problem = task(0.0).problem
    sent = pickle.loads(pickle.dumps(problem.on(problem.X, problem.y)))
    starts = [problem.start("normal", seed) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        gradients = list(pool.map(lambda w: sent.objective().grad(w), starts))
    np.testing.assert_array_equal(gradients, [problem.objective().grad(w) for w in starts])
    assert task(0.0).identity == task(0.0).identity != task(0.1).identity


def test_a_weight_that_is_used_at_many_places_costs_more():
    def cost(make_module):
        model = gradrace.torch_model(make_module, F.cross_entropy)
        problem = Task(from_arrays(np.tile(X, 25), NAMES), model).problem
        return problem.costs.gradient / problem.size

    layers = (nn.Unflatten(1, (1, 100)), nn.Conv1d(1, 3, 51), nn.AvgPool1d(50), nn.Flatten())
    assert cost(lambda: nn.Linear(100, 3)) == pytest.approx(4, rel=0.1)
    assert cost(lambda: nn.Sequential(*layers)) == pytest.approx(4 * 50, rel=0.1)


class Doubled(torch.autograd.Function):
    forward = staticmethod(lambda context, x: 2 * x)
    backward = staticmethod(lambda context, g: 2.02 * g)


@pytest.mark.parametrize(
    ("make_module", "loss", "message"),
    [
        (network, lambda out, y: F.cross_entropy(Doubled.apply(out), y), "not that of its loss"),
        (network, lambda out, y: F.cross_entropy(F.dropout(out), y), "no random numbers"),
        (network, nn.CrossEntropyLoss(reduction="none"), "one number"),
        (lambda: nn.Sequential(nn.BatchNorm1d(4), network()), F.cross_entropy, "LayerNorm"),
        (lambda: nn.Linear(5, 3), F.cross_entropy, "rows of 4 columns"),
        (lambda: nn.Linear(4, 2), F.cross_entropy, "3 classes"),
        (nn.ReLU, F.cross_entropy, "no parameter"),
    ],
)
def test_a_faulty_model_is_refused_at_its_line(make_module, loss, message):
    with pytest.raises(ValueError, match=rf"test_torch_model.py, line \d+: .*{message}"):
        gradrace.fit(X, NAMES, model=gradrace.torch_model(make_module, loss))
