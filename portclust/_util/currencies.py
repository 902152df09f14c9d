"""Quotes in a fraction of a currency."""

# What London, Johannesburg, Tel Aviv and Kuwait quote shares in: pence, cents, agorot and fils.
MINOR_UNITS = {
    "GBX": ("GBP", 0.01),
    "ZAC": ("ZAR", 0.01),
    "ILA": ("ILS", 0.01),
    "KWF": ("KWD", 0.001),
}
_QUOTED_IN = MINOR_UNITS | {"USX": ("USD", 0.01)}  # Only futures are, and USX is also a ticker.


def currency_and_unit(quoted_in: str) -> tuple[str, float]:
    """The currency behind a quote's code, and what 1 in the quote is in it: GBp is 0.01 GBP."""
    return _QUOTED_IN.get(code := spelled(quoted_in), (code, 1.0))


def quote_code(currency: str, unit: float) -> str:
    """The inverse of `currency_and_unit`: GBP in units of 0.01 is GBX."""
    codes = (code for code, minor in _QUOTED_IN.items() if minor == (currency, unit))
    return next(codes, currency)


def spelled(code: str) -> str:
    """In capitals. GBp becomes GBX, since GBP would be pounds."""
    return "GBX" if code == "GBp" else code.upper()
