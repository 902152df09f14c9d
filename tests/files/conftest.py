import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def write(content, name="prices.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def clean():
    """Forty days of three stocks, as `read_prices` gives them. One lists late, one has a gap."""
    steps = np.random.default_rng(0).normal(0, 0.02, (40, 3))
    values = ([4.0, 990.0, 60.0] * np.exp(steps.cumsum(axis=0))).round(2)
    values[:5, 2] = values[20, 0] = np.nan
    dates = pd.DatetimeIndex(pd.bdate_range("2020-01-06", periods=40), freq=None, name="date")
    return pd.DataFrame(values, dates.as_unit("us"), ["AAA", "BBB", "CCC"])


@pytest.fixture
def long(clean):
    return clean.rename_axis(columns="ticker").stack().dropna().rename("close").reset_index()


@pytest.fixture
def bars(clean):
    """One stock's open, high, low, close and volume. The close is that of BBB."""
    close = clean["BBB"]
    opening = close.shift().bfill() + 0.25
    high, low = np.maximum(opening, close) + 3, np.minimum(opening, close) - 3
    volume = np.random.default_rng(1).integers(10_000, 90_000, len(close))
    columns = {"Open": opening, "High": high, "Low": low, "Close": close, "Volume": volume}
    return pd.DataFrame(columns).round(2)
