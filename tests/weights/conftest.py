import numpy as np
import pytest

import portclust as pc
from tests.groups import sector_rows


@pytest.fixture(scope="session", params=["1996", "2013"])
def returns(request):
    """A year of the sample's simple returns."""
    return pc.sample_prices().pct_change().loc[request.param]


@pytest.fixture(scope="session")
def sectors():
    """Of 20 stocks, five hold at least 35% and seven at most 15%. The rest have no sector."""
    members = np.zeros((2, 20))
    members[0, :5] = members[1, 5:12] = 1
    return sector_rows(["first", "second"], members, np.array([0.35, 0]), np.array([1, 0.15]))
