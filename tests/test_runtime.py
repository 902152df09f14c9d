"""The process around a backtest: BLAS's threads, and numba switched off."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

# Each script has a process of its own, since these are settings of a whole process.
THREADS = """
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
import numpy
from threadpoolctl import ThreadpoolController
from portclust._util.threads import single_blas_thread

blas = ThreadpoolController().select(user_api="blas")
seen = []

def look():
    seen.append(max(library["num_threads"] for library in blas.info()))

def churn(_):
    with single_blas_thread(), single_blas_thread():
        assert max(library["num_threads"] for library in blas.info()) == 1

look()
with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
    first, second = ExitStack(), ExitStack()
    one.submit(first.enter_context, single_blas_thread()).result()
    other.submit(second.enter_context, single_blas_thread()).result()
    one.submit(first.close).result()  # The first in is the first out.
    other.submit(look).result()
    other.submit(second.close).result()
    one.submit(look).result()
with ThreadPoolExecutor(8) as pool:
    list(pool.map(churn, range(500)))
    look()
with suppress(ZeroDivisionError), single_blas_thread():
    1 / 0
look()
print(json.dumps(seen))
"""
BACKTESTS = """
import json
import portclust as pc

prices = pc.sample_prices().loc["2019":"2020-06"].copy()
prices.iloc[300:, 0] = prices.iloc[270:275, 1] = None
other = pc.Strategy(linkage="ward", jump_penalty=5, weights="risk_parity", max_turnover=0.3)
runs = [pc.backtest(prices), pc.backtest(prices, other, baselines=["average"])]
tree = pc.linkage(pc.correlation_distance(prices.dropna(axis=1).pct_change()[1:]))
print(json.dumps([*(x for run in runs for x in run.equity.iloc[-1]), *tree.ravel()]))
"""


def printed(script, **variables):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", script]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_blas_has_one_thread_until_the_last_user_leaves_and_then_all_again():
    usual, *seen = printed(THREADS, OPENBLAS_NUM_THREADS="2")
    if usual == 1:
        pytest.skip("BLAS has only one thread here.")
    assert seen == [1, usual, usual, usual]


def test_backtests_end_the_same_without_compilation():
    with ThreadPoolExecutor(2) as pool:
        compiled, plain = pool.map(lambda off: printed(BACKTESTS, NUMBA_DISABLE_JIT=off), "01")
    np.testing.assert_allclose(
        plain, compiled, rtol=1e-6
    )  # Risk parity's solver stops sooner or later.
