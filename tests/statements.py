from portclust.files.holdings import read_holdings


def shares_and_cash(source, tickers):
    """Of a statement in one currency. The cash is None if it states none."""
    statement = read_holdings(source, tickers)
    (cash,) = statement.cash.values() or [None]
    return statement.shares, cash
