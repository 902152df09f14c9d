"""Orders in whole shares that never spend more than there is."""

import numpy as np

from portclust.arrays import Floats


def whole_share_orders(
    weights: Floats, held: Floats, prices: Floats, cash: float, cost: float
) -> Floats:
    """The shares to buy, or if negative to sell.

    No position ends above its target, which holds for the value after costs, so the cash always
    suffices. A fraction of a share is traded only to close a position.
    """
    value = after = cash + held @ prices
    for _ in range(20):
        after = value - cost * np.abs(weights * after - held * prices).sum()
    return np.maximum(np.floor(weights * np.maximum(after, 0.0) / prices - held), -held)
