"""What `train optimizer=adam alpha=0.1` does, as a plain PyTorch script: DATA [--fixed] out=DIR."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from torch.nn.functional import binary_cross_entropy_with_logits as loss

STEPS = 1000
fixed, out = "--fixed" in sys.argv, Path(sys.argv[-1].removeprefix("out="))

table = pd.read_csv(sys.argv[1], header=None, na_values="?").dropna().to_numpy()
parts = train_test_split(table[:, :-1], 1.0 * (table[:, -1] > 0), test_size=0.2, random_state=42)
scaler = StandardScaler().fit(parts[0])
X, X_test = (torch.tensor(np.c_[scaler.transform(part), np.ones(len(part))]) for part in parts[:2])
y, y_test = map(torch.tensor, parts[2:])

w = (torch.randn(X.shape[1], dtype=torch.float64) * (0 if fixed else 0.01)).requires_grad_()
optimizer, losses = torch.optim.Adam([w], lr=0.1), [loss(X @ w, y).item()]
while len(losses) <= STEPS:
    order = torch.arange(len(y)) if fixed else torch.randperm(len(y))
    for rows in order.split(16)[: STEPS + 1 - len(losses)]:
        optimizer.zero_grad()
        loss(X[rows] @ w, y[rows]).backward()
        optimizer.step()
        with torch.no_grad():
            losses.append(loss(X @ w, y).item())

print(losses[-1], ((X_test @ w > 0) == y_test).double().mean().item())
np.savetxt(out / "losses.csv", losses)
plt.plot(losses)
plt.savefig(out / "curves.png", dpi=150)
