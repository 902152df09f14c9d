"""The settings that place the trade days and their windows."""

import datetime as dt

from portclust.decision.step import Step


class Timing(Step):
    """When a strategy trades, and which rows each decision reads."""

    rebalance: str | int | tuple[dt.date, ...]
    rebalance_offset: int
    tranches: int
    lag: int
    lookback: int | None
    needs_window: bool
