"""The record that keeps a volatility target: how far the strategy's own forecasts fell short.

An optimiser favours the stocks whose risk is underestimated, so its forecast of the portfolio's
variance is too low. The forecast is therefore multiplied by its bias so far.
"""

import numpy as np

from portclust.decision.state import Choice, ForecastRecord
from portclust.market.view import View

HALFLIFE = 2.0  # years, of a period's weight in the record
FIRST_RECORD = ForecastRecord(bias=1.5, years=0.5, forecast=0.0)


def record_after(view: View, last_choice: Choice | None, forecast: float) -> ForecastRecord:
    """A tranche's record of forecasts, updated with the period since its last choice.

    `forecast` is the variance per row that the covariance gives the new weights.
    """
    if last_choice is None or last_choice.record is None:
        return FIRST_RECORD._replace(forecast=forecast)
    bias, years, _ = last_choice.record
    ratio, length = realised_over_forecast(view, last_choice)
    if length:
        years = years * 0.5 ** (length / HALFLIFE) + length
        bias += (ratio - bias) * length / years
    return ForecastRecord(bias, years, forecast)


def realised_over_forecast(view: View, choice: Choice) -> tuple[float, float]:
    """Realised over forecast variance since an earlier choice, and that period's length in years.

    The period has the returns that the view knows and the choice did not. The variance is the mean
    squared return of the weights before the target and the gate. With no forecast, both are 0.
    """
    panel, (columns, weights) = view.panel, choice.weights
    rows = min(view.row - choice.row, view.last + 1 - panel.return_days)
    if not (choice.record and choice.record.forecast > 0 and rows > 0 and len(columns)):
        return 0.0, 0.0
    period = View(panel, view.row, view.row - view.last, rows + panel.return_days - 1)
    returns = np.nan_to_num(period.overlapping_returns(columns) @ weights)
    return float(returns @ returns) / rows / choice.record.forecast, rows / panel.periods_per_year
