import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from gradrace.datasets import from_arrays, restore, save
from gradrace.errors import InputError

X = np.array([[1, 0, 3], [0, 0, 0], [0, 2, 0], [4, 0, 1], [1, 2, 7], [0, 3, 0]])
Y = [1, 0, 0, 1, 1, 0]


@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array", "coo_array", "lil_array", "dia_array"])
def test_any_sparse_matrix_becomes_csr(kind):
    data = from_arrays(getattr(sparse, kind)(X), Y)
    assert (type(data.X), data.X.dtype, data.X_test.shape) == (sparse.csr_array, float, (0, 3))
    assert data.columns == ("x1", "x2", "x3")
    assert_array_equal(data.dense().X, X)
    assert_array_equal(data.transform(X).toarray(), X)
    assert_array_equal(data.dense().transform(data.X), X)


@pytest.mark.parametrize("dtype", [float, int])
def test_the_callers_matrix_is_left_as_it_is(dtype):
    given = sparse.csr_array((np.array([1, 2, 4, 8], dtype), [2, 0, 2, 1], [0, 3, 4]))
    rows = from_arrays(given, [0, 1]).X
    assert (rows.data.tolist(), rows.indices.tolist()) == ([2, 5, 8], [0, 2, 1])
    assert (given.data.tolist(), given.indices.tolist()) == ([1, 2, 4, 8], [2, 0, 2, 1])


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("index", [2, -1])
def test_an_index_outside_the_matrix_is_named(kind, index):
    with pytest.raises(InputError, match=r"^The indices .* do not fit its shape \(2, 2\)"):
        from_arrays(kind(([1.0, 1.0], [0, index], [0, 1, 2]), (2, 2)), [0, 1])


def test_bad_entries_are_named():
    with pytest.raises(InputError, match=r"X\[2, 1\] is nan"):
        from_arrays(X, Y).transform(sparse.csr_array(np.where(X == 2, np.nan, X)))


@pytest.mark.parametrize(("y", "classes"), [([3, 1, 2] * 2, (1, 2, 3)), (np.arange(6) * 1e-9, ())])
def test_libsvm_with_other_labels(read, y, classes):
    content = io.BytesIO()
    dump_svmlight_file(X, y, content, zero_based=False)
    data = read(content.getvalue())
    assert data.classes == classes
    assert data.as_numbers().y == pytest.approx(y, rel=1e-15, abs=0)


def test_a_billion_columns_cost_nothing(read, tmp_path):
    save(read("1 1:2\n0 5:1 1000000000:3\n" * 5, test_size=0.2), tmp_path / "data.npz")
    data = restore(tmp_path / "data.npz")
    assert (data.X.shape, data.X.nnz + data.X_test.nnz) == ((8, 10**9 + 1), 25)
    assert data.columns[-2:] == ("x1000000000", "bias")
    new = data.transform(sparse.csr_array(([7], [4], [0, 1]), (1, 10**9)))
    assert (new.data.tolist(), new.indices.tolist()) == ([7, 1], [4, 10**9])
    with pytest.raises(InputError, match=r"dense rows.*would need"):
        data.dense()
