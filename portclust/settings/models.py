"""Model portfolios: fixed weights by ticker, as a strategy's `weights` or as a `benchmark`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, TypeGuard

from pydantic import BeforeValidator
from pydantic_core import PydanticCustomError

ROUNDING = 1e-3  # by which typed weights, such as 0.3334 three times, may pass 1


def model_weights(given: Any) -> dict[str, float]:
    """Checked weights from a mapping, a Series or a table of one column, without any that are 0."""
    if getattr(given, "ndim", 1) == 2 and hasattr(given, "iloc") and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if isinstance(given, str) or not hasattr(given, "items"):
        raise PydanticCustomError("model", "It must give a weight for each ticker")
    weights = {str(ticker).strip(): _fraction(ticker, weight) for ticker, weight in given.items()}
    total = math.fsum(weights.values())
    if total > 1 + ROUNDING:
        hint = " Give fractions: 60% is 0.6." if total > 2 else ""
        raise ValueError(f"the weights add up to {total:g}, and the most is 1.{hint}")
    if not total:
        raise ValueError("give at least one ticker a weight, as in SPY=0.6,AGG=0.4")
    return {ticker: weight / max(total, 1.0) for ticker, weight in weights.items() if weight}


def is_model(value: object) -> TypeGuard[dict[str, float]]:
    """Whether a checked setting holds a model portfolio."""
    return isinstance(value, dict)


def model_name(weights: Mapping[str, float]) -> str:
    """Such as "60% SPY, 40% AGG"."""
    return ", ".join(f"{100 * weight:.4g}% {ticker}" for ticker, weight in weights.items())


def _fraction(ticker: object, weight: Any) -> float:
    text = str(weight).strip()
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ValueError(f"the weight of {ticker} is not a number") from None
    if not 0 <= number < math.inf:
        raise ValueError(f"the weight of {ticker} must be from 0 to 1")
    return number


Model = Annotated[dict[str, float], BeforeValidator(model_weights)]
