import gc
import os
from pathlib import Path

import pytest

# Each worker has a core to itself, where a library's idle threads would only spin.
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
gc.set_threshold(200_000)  # The libraries make millions of objects, and little garbage.


@pytest.fixture(scope="session")
def reference():
    """The folder of reference data, which is not part of the project."""
    folder = os.environ.get("PORTCLUST_REFERENCE")
    if not folder:
        pytest.skip("PORTCLUST_REFERENCE is not set")
    return Path(folder).resolve()


@pytest.fixture
def sketches():
    from tests.sketches import sketching

    with sketching():
        yield
