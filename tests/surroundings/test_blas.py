from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info, threadpool_limits

import gradrace
from gradrace.core.threads import single_threaded_blas


def blas_threads():
    return [found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"]


def test_calls_that_overlap_leave_blas_as_they_found_it(cleveland):
    gradrace.fit(cleveland, optimizer="newton", steps=1)
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), single_threaded_blas(), single_threaded_blas()
        first.__enter__()
        during = blas_threads()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == during  # the second is still at work
        second.__exit__(None, None, None)
        assert blas_threads() == before

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: gradrace.fit(cleveland, steps=500 * n), range(1, 13)))
        assert blas_threads() == before
