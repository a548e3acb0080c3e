"""An orthogonal basis for columns that are redundant or nearly so.

A Hessian squares the condition number of X. It cannot tell a column that differs from the others
in its eighth digit, as a call's end does from its start, from a copy. A QR factorization of X can.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from gradrace.core.arrays import Flags, Matrix, Vector
from gradrace.core.data import Features
from gradrace.datasets.matrix import dense

WELL_CONDITIONED = 1e-9  # the reciprocal condition number of a Hessian that can be trusted
BLOCK_ROWS = 2048

# What the earlier columns leave of a column, as a share of the terms that cancel:
ROUNDING = 3e-15  # no more than writing the values with 15 digits would
DERIVED = 1e-13  # the same, for centred values, which have lost their leading digits
UNCERTAIN = 1e-11  # more than that, but with too few digits to confirm an optimum
# As a share of the column itself:
DISTINCT = 1e-5  # never put down to rounding
COLLINEAR = 1e-6  # too little for a Hessian to resolve


@dataclass(frozen=True)
class Basis:
    """Weights v on the columns `X` score as the weights `to_weights @ v` do on the original."""

    X: Matrix
    l2: Vector  # for each new column
    to_weights: Matrix
    certain: bool  # whether rounding has left every direction enough digits


@dataclass(frozen=True)
class Orthogonalized:
    combinations: Matrix  # of the given columns: a column for each orthonormal direction
    redundant: tuple[int, ...]
    collinear: tuple[int, ...]
    certain: bool


def is_well_conditioned(H: Matrix) -> bool:
    """Whatever the columns' units."""
    scale = np.sqrt(np.diag(H))
    if not ((scale > 1e-140) & (scale < math.inf)).all():
        return False
    unit = H / scale / scale[:, None]
    factor, failed = lapack.dpotrf(unit)
    return not failed and lapack.dpocon(factor, np.linalg.norm(unit, 1))[0] > WELL_CONDITIONED


class Columns:
    """The QR factorization of the columns, centred if there is a bias."""

    def __init__(self, X: Features, is_ones: Flags) -> None:
        rows, width = X.shape
        self._X, self._is_bias = X, is_ones
        self._bias = int(is_ones.argmax())  # any will do if there is none, as centres are 0
        self._units, self._centre = np.ones(width), np.zeros(width)
        largest = np.max([np.abs(block).max(axis=0) for block in self._blocks()], axis=0)
        self._units = 2.0 ** (np.frexp(largest)[1] - 1)  # dividing by a power of two is exact
        if is_ones.any():
            self._centre = np.where(is_ones, 0.0, X.mean(axis=0) / self._units)
        self._R = np.empty((0, width))
        for block in self._blocks():
            self._R = np.asarray(np.linalg.qr(np.vstack([self._R, block]), mode="r"))
        self._R /= math.sqrt(rows)
        self._unpenalized = self._orthogonalize(self._R)
        self.redundant = self._unpenalized.redundant
        self.collinear = self._unpenalized.collinear

    def basis(self, l2: Vector) -> Basis:
        """The basis in which the Hessian at zero weights, penalty included, is about I/4."""
        found = self._unpenalized
        combinations, penalty = found.combinations, np.zeros(found.combinations.shape[1])
        if l2.any():
            roots = np.sqrt(l2) / self._units
            # A column of ones may be penalized, and it takes up the others' centres.
            root_penalty = np.diag(roots)
            root_penalty[self._bias] -= roots[self._bias] * self._centre
            found = self._orthogonalize(np.vstack([self._R, 2 * root_penalty]))
            # This rotation leaves each new weight a penalty of its own, with no cross terms.
            _, singular_values, rotation = np.linalg.svd(root_penalty @ found.combinations)
            combinations, penalty = found.combinations @ rotation.T, singular_values**2
        to_weights = combinations / self._units[:, None]
        to_weights[self._bias] -= self._centre @ combinations
        X = np.vstack([block @ combinations for block in self._blocks()])
        return Basis(X, penalty, to_weights, found.certain)

    def _blocks(self) -> Iterator[Matrix]:
        rows = max(BLOCK_ROWS, 8 * self._X.shape[1])
        for start in range(0, self._X.shape[0], rows):
            yield dense(self._X[start : start + rows]) / self._units - self._centre

    def _orthogonalize(self, R: Matrix) -> Orthogonalized:
        """Gram-Schmidt in the columns' order, the bias first, passing over the redundant ones."""
        spread = np.linalg.norm(R, axis=0)
        magnitude = np.hypot(spread, self._centre)
        rounding = ROUNDING * magnitude + DERIVED * spread
        most = min(R.shape)
        directions, combinations = np.zeros((most, len(R))), np.zeros((most, len(spread)))
        rank, redundant, collinear, certain = 0, [], [], True
        for j in np.argsort(~self._is_bias, kind="stable").tolist():
            if rank == most:
                redundant.append(j)
                continue
            left, shares = R[:, j], np.zeros(rank)
            for _ in range(2):  # the second pass removes the first one's rounding
                overlap = directions[:rank] @ left
                left, shares = left - overlap @ directions[:rank], shares + overlap
            combination = -shares @ combinations[:rank]
            combination[j] = 1
            length = float(np.linalg.norm(left))
            if length <= min(np.abs(combination) @ rounding, DISTINCT * magnitude[j]):
                redundant.append(j)
                continue
            if length < COLLINEAR * magnitude[j]:
                collinear.append(j)
            if length < UNCERTAIN * np.abs(combination) @ spread:
                certain = False
            directions[rank], combinations[rank] = left / length, combination / length
            rank += 1
        return Orthogonalized(
            combinations[:rank].T, tuple(sorted(redundant)), tuple(collinear), certain
        )
