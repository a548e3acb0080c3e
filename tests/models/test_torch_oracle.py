"""Each built-in model on data, against PyTorch: losses, gradients and a short run of Adam."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import gradrace

torch = pytest.importorskip("torch")
F = torch.nn.functional


def network(activation):
    def loss(X, y, W1, b1, W2, b2, W3, b3):
        hidden = activation(F.linear(activation(F.linear(X, W1, b1)), W2, b2))
        return F.cross_entropy(F.linear(hidden, W3, b3), y.long())

    return loss


def softmax(X, y, W):
    return F.cross_entropy(F.linear(X, W), y.long())


def least_squares(X, y, W):
    return F.mse_loss(F.linear(X, W)[:, 0], y) / 2


@pytest.mark.parametrize(
    ("keys", "layout", "loss"),
    [
        ({"model": "logistic"}, np.asarray, softmax),
        ({"model": "logistic"}, csr_array, softmax),
        ({"model": "least_squares"}, np.asarray, least_squares),
        ({"model": "least_squares"}, csr_array, least_squares),
        ({"model": "mlp", "hidden": [9, 5]}, np.asarray, network(torch.relu)),
        ({"model": "mlp", "hidden": [9, 5], "activation": "tanh"}, np.asarray, network(torch.tanh)),
    ],
)
@pytest.mark.parametrize(("name", "theirs"), [("sgd", "SGD"), ("adam", "Adam")])
def test_a_run_follows_pytorch(keys, layout, loss, name, theirs):
    random = np.random.default_rng(0)
    X = random.normal(size=(90, 11)) * (random.random((90, 11)) < 0.5)
    y = random.integers(4, size=90).astype(float)
    keys = keys | {"alpha": 0.05, "batch_size": 30, "sampling": "ordered", "l2": 0.01}
    start = gradrace.fit(layout(X), y, name, steps=0, **keys)
    run = gradrace.fit(layout(X), y, name, steps=30, **keys)

    X, y = torch.tensor(X), torch.tensor(y)
    blocks = [torch.tensor(block, requires_grad=True) for block in start.blocks]
    optimizer, losses = getattr(torch.optim, theirs)(blocks, lr=0.05), []

    def objective(rows):
        return loss(X[rows], y[rows], *blocks) + 0.005 * sum((W**2).sum() for W in blocks[::2])

    for t in range(30):
        optimizer.zero_grad()
        objective(slice(30 * (t % 3), 30 * (t % 3 + 1))).backward()
        optimizer.step()
        losses.append(objective(slice(None)).item())
    np.testing.assert_allclose(run.losses[1:], losses, atol=1e-9, rtol=0)
    for ours, block in zip(run.blocks, blocks, strict=True):
        np.testing.assert_allclose(ours, block.detach(), atol=1e-9, rtol=0)
