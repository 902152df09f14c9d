"""The bundled sample. Its origin and licence are in the files beside this one."""

from pathlib import Path

import pandas as pd

from portclust.files.prices import read_prices

SAMPLE_PATH = Path(__file__).with_name("prices.csv.gz")


def sample_prices() -> pd.DataFrame:
    """Daily adjusted closes of 20 US stocks, 1990 to 2022, from skfolio. For examples only."""
    prices = read_prices(SAMPLE_PATH)
    prices.attrs["portclust"]["notes"] = [
        "The bundled sample: 20 US stocks from skfolio (BSD-3), for examples only."
    ]
    return prices
