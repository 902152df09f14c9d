import os
from pathlib import Path

import pytest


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
