"""The heading and the format of each column, in the terminal and on pages alike."""

from collections.abc import Collection

PERIODS = {
    "returns": ("Returns", ",.0f"),
    "stocks": ("Stocks", ",.0f"),
    "clusters": ("Clusters", ".0f"),
    "alone": ("Alone", ".0f"),
    "largest": ("Largest", ".0%"),
    "backsteps": ("Backsteps", ".0f"),
    "moved": ("Moved", ",.0f"),
    "appeared": ("New", ".0f"),
    "vanished": ("Gone", ".0f"),
    "stability": ("Stability", ".2f"),
    "sector_agreement": ("Sectors", ".2f"),
}
PERIODS_LEGEND = (
    "Alone: clusters of one stock. Largest: its share of the stocks. Moved: stocks that changed "
    "cluster. New, Gone: clusters that appeared or vanished. Stability: adjusted Rand index with "
    "the period before. Sectors, if given: the same index with them."
)
NEXT_WEEK = {
    "name": ("After", ""),
    "weeks": ("Weeks", ",.0f"),
    "share": ("Share", ".0%"),
    "mean_return": ("Next return", "+.2%"),
    "standard_error": ("Std error", ".2%"),
    "volatility": ("Next vol", ".1%"),
    "share_up": ("Up", ".0%"),
}
DURATIONS = {
    "regime": ("Regime", ""),
    "spells": ("Spells", ",.0f"),
    "mean": ("Mean weeks", ".1f"),
    "median": ("Median", ".0f"),
    "longest": ("Longest", ".0f"),
}


def period_formats(columns: Collection[str]) -> dict[str, tuple[str, str]]:
    """The heading and format of each of these columns of a cluster history's overview."""
    return {name: form for name, form in PERIODS.items() if name in columns}
