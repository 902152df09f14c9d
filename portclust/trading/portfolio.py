"""A run's fills as a vectorbt Portfolio on every row. Importing this imports vectorbt."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
import vectorbt as vbt
from vectorbt.portfolio.enums import OrderSide, log_dt, order_dt
from vectorbt.utils.config import merge_dicts

from portclust._util.arrays import Floats
from portclust.market.panel import levels_on
from portclust.trading.costs import HOLDING_COSTS, total
from portclust.trading.runs import Run

CASH = "(cash)"
# vectorbt takes these from its global settings, which must not change a result's figures.
YEAR = pd.Timedelta(days=365)  # A row's length is set so that this is the right number of rows.
RETURNS_DEFAULTS = {
    "start_value": 0.0, "ddof": 1, "risk_free": 0.0, "levy_alpha": 2.0, "required_return": 0.0,
    "cutoff": 0.05,
}  # fmt: skip
_OVER_CASH = ("sharpe_ratio", "sortino_ratio", "omega_ratio", "downside_risk", "alpha")
_NO_RATES = {"risk_free": None, "required_return": None}  # so that cash is the rate
RATIOS = (*_OVER_CASH, *(f"rolling_{name}" for name in _OVER_CASH), "deflated_sharpe_ratio")
# `from_orders` takes whatever it is not given from vectorbt's global settings.
NEUTRAL = {
    "fixed_fees": 0.0, "slippage": 0.0, "min_size": 1e-8, "max_size": np.inf,
    "size_granularity": np.nan, "reject_prob": 0.0, "lock_cash": False, "allow_partial": True,
    "raise_reject": False, "val_price": np.inf, "ffill_val_price": True, "update_value": False,
    "fillna_close": True,
}  # fmt: skip


def undoing_settings() -> dict[str, Any]:
    """The keywords of `from_orders` that undo any of the user's global settings for its fills."""
    theirs = vbt.settings.portfolio
    return {
        name: value
        for name, value in NEUTRAL.items()
        if not np.array_equal(theirs[name], value, equal_nan=True)
    }


def daily_portfolio(run: Run) -> vbt.Portfolio:
    """Over the stocks ever traded. Cash that earns or pays anything is a further column."""
    panel, fills = run.panel, run.fills
    done = fills.size != 0
    orders, size, fees, row = (
        fills.orders[done],
        fills.size[done],
        fills.fees[done],
        fills.rows[done],
    )
    traded = np.unique(orders["stock"]) if len(orders) else np.array([0])
    dates = panel.dates[fills.first :]
    close = pd.DataFrame(panel.closes[fills.first :, traded], dates, panel.tickers[traded])
    column, price = traded.searchsorted(orders["stock"]), orders["price"]

    index = run.cash_levels
    charges = total(fills.daily, HOLDING_COSTS) - fills.daily["written_off"]
    if run.cash_returns.any() or charges.any():
        close[_unlike(CASH, panel.tickers)] = index
        flow = run.flows - np.bincount(row, size * price + fees, len(dates))
        flow[0] += run.terms.capital
        days = np.flatnonzero((flow != 0) | (charges != 0))
        row, column = np.append(row, days), np.append(column, np.full(len(days), len(traded)))
        size = np.append(size, (flow - charges)[days] / index[days])
        price, fees = np.append(price, index[days]), np.append(fees, charges[days])

    records = np.zeros(len(row), order_dt)
    side = np.where(size > 0, OrderSide.Buy, OrderSide.Sell)
    fields = dict(idx=row, col=column, size=abs(size), price=price, fees=fees, side=side)  # noqa: C408
    sales_first = np.lexsort((size > 0, row))
    for field, values in fields.items():
        records[field] = values[sales_first]
    records["id"] = np.arange(len(row))
    wrapper = vbt.ArrayWrapper.from_obj(
        close,
        freq=YEAR / panel.periods_per_year,
        group_by=pd.Index([run.name] * close.shape[1], name="strategy"),
        column_only_select=False,
        group_select=True,
    )
    logs, cash = np.zeros(0, log_dt), np.array([run.terms.capital])
    fixed = {"cash_sharing": True, "fillna_close": True, "trades_type": "exittrades"}
    return _class_for(run)(wrapper, close, records, logs, cash, **fixed)


def _unlike(name: str, tickers: pd.Index) -> str:
    return _unlike(f"({name})", tickers) if name in tickers else name


def _class_for(run: Run) -> type[vbt.Portfolio]:
    """A Portfolio that knows what vectorbt's does not: the benchmark, flows and interest on cash.

    It is a class for one run, since vectorbt makes copies from the constructor's arguments alone.
    """
    levels = pd.Series(levels_on(run.panel.benchmark_or_market, run.days))
    levels.iloc[0] = np.nan  # It is bought at the first trade day's close, as the stocks are.
    benchmark = levels.bfill().ffill().to_numpy()

    class Portfolio(vbt.Portfolio):
        def benchmark_value(self, group_by: Any = None, wrap_kwargs: Any = None, **_: Any) -> Any:
            cash = np.atleast_1d(self.get_init_cash(group_by=group_by))
            values = np.outer(benchmark / benchmark[0], cash)
            return self.wrapper.wrap(values, group_by=group_by, **wrap_kwargs or {})

        def get_returns_acc(
            self,
            group_by: Any = None,
            benchmark_rets: Any = None,
            freq: Any = None,
            year_freq: Any = None,
            use_asset_returns: bool = False,
            defaults: Any = None,
            **more: Any,
        ) -> Any:
            year, settings = year_freq or YEAR, RETURNS_DEFAULTS | (defaults or {})
            accessor = super().get_returns_acc(
                group_by, benchmark_rets, freq, year, use_asset_returns, settings, **more
            )
            if _NO_RATES.keys() & (defaults or {}):
                return accessor
            return _in_excess_of(run.cash_returns, accessor)

        @property
        def stats_defaults(self) -> Any:
            return merge_dicts(
                super().stats_defaults, {"settings": {"year_freq": YEAR, **_NO_RATES}}
            )

    if not run.flows.any():
        return Portfolio
    paid_in, growth = run.flows.cumsum(), run.unit_value / run.unit_value[0]

    def amended(name: str, amend: Callable[[Any], Any]) -> Any:
        """Flows belong to the whole account, so the figures of single columns stay as they are."""
        original = getattr(vbt.Portfolio, name)

        @wraps(original)
        def method(self: vbt.Portfolio, group_by: Any = None, *args: Any, **more: Any) -> Any:
            found = original(self, group_by, *args, **more)
            return amend(found) if self.wrapper.grouper.is_grouped(group_by=group_by) else found

        return method

    def along(table: Any, values: Floats) -> Any:
        return (0 * table).add(values, axis=0)

    def unit_drawdowns(found: Any) -> Any:
        return type(found).from_ts(
            along(found.ts, run.unit_value), wrapper_kwargs=found.wrapper.config
        )

    class PortfolioWithFlows(Portfolio):
        cash = amended("cash", lambda cash: cash.add(paid_in, axis=0))
        final_value = amended("final_value", lambda value: value + paid_in[-1])
        returns = amended("returns", lambda returns: along(returns, np.append(0.0, run.returns)))
        total_return = amended("total_return", lambda total: 0 * total + growth[-1] - 1)
        get_drawdowns = amended("get_drawdowns", unit_drawdowns)

    return PortfolioWithFlows


def _in_excess_of(cash_returns: Floats, accessor: Any) -> Any:
    """Have a returns accessor take its ratios over cash, unless a call gives a rate of its own."""
    cash = np.append(np.nan, cash_returns)  # The first row has no return.
    benchmark = accessor.benchmark_rets.sub(cash, axis=0)
    excess = accessor.replace(obj=accessor.obj.sub(cash, axis=0), benchmark_rets=benchmark)

    def over_cash(name: str) -> Any:
        plain = getattr(accessor, name)

        @wraps(plain)
        def ratio(*args: Any, **more: Any) -> Any:
            given = signature(plain).bind(*args, **more).arguments
            if any(given.get(rate) is not None for rate in _NO_RATES):
                return plain(*args, **more)
            if given.get("benchmark_rets") is not None:
                given["benchmark_rets"] = (np.asarray(given["benchmark_rets"]).T - cash).T
            return getattr(excess, name)(**given)

        return ratio

    for name in RATIOS:
        setattr(accessor, name, over_cash(name))
    plain_stats = accessor.stats

    @wraps(plain_stats)
    def stats(*args: Any, settings: Any = None, **more: Any) -> Any:
        return plain_stats(*args, settings=_NO_RATES | (settings or {}), **more)

    accessor.stats = stats
    return accessor
