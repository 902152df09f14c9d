"""What a deposit or a withdrawal trades. Both functions take it as already in the cash."""

from portclust._util.compiled import helper
from portclust.trading.costs import Costs
from portclust.trading.records import Book
from portclust.trading.sizing import net_of_costs, open_order, target_shares, tranche_value


@helper
def scale_tranches(book: Book, factor: float) -> None:
    """On a trade day every tranche grows or shrinks alike, so the flow changes no weight."""
    for tranche in range(len(book.claims)):
        book.reserves[tranche] *= factor
        for column in book.involved[: book.now.listed]:
            claim = book.claims[tranche, column]
            if claim.shares != 0:
                claim.shares *= factor
                open_order(book, column)


@helper
def steer_flow(book: Book, costs: Costs) -> None:
    """On any other day, a deposit buys what is below its target; a withdrawal sells what is above.

    The tranches share the flow by their values, and each trades in proportion to its gaps. Shorts
    go by their size: a deposit extends those that are too small.
    """
    now, tranches = book.now, len(book.claims)
    direction = 1.0 if now.flow > 0 else -1.0
    total = 0.0
    for tranche in range(tranches):
        total += tranche_value(book, tranche)

    for tranche in range(tranches):
        value = tranche_value(book, tranche)
        part = value / total if total > 0 else 1 / tranches
        equity, flow = part * now.equity, part * abs(now.flow)
        cash = book.reserves[tranche] + equity - value
        net = short = 0.0
        for column in book.involved[: book.now.listed]:
            weight = book.claims[tranche, column].weight
            net, short = net + weight, short + max(-weight, 0.0)

        shorted = _close_gaps(book, costs, tranche, equity, -1.0, direction, flow * max(short, 1.0))
        cash += direction * shorted
        amount = direction * (cash - (1 - net) * equity)  # This would put the cash on its target.
        if abs(net - 1) > 1e-9:  # But where cash is a holding, its own drift is not traded.
            # A withdrawal may sell at the present leverage, or what is left would borrow more.
            invested = value - book.reserves[tranche]
            leverage = invested / (equity + flow) if now.flow < 0 < part else 0.0
            amount = min(amount, flow * max(net, leverage, 1.0) + shorted)
        cash -= direction * _close_gaps(book, costs, tranche, equity, 1.0, direction, amount)
        book.reserves[tranche] = cash

    for column in book.involved[: book.now.listed]:
        target, held = target_shares(book, column), book.stocks[column].shares
        if direction * (abs(target) - abs(held)) > 0:
            open_order(book, column)


@helper
def _close_gaps(
    book: Book,
    costs: Costs,
    tranche: int,
    equity: float,
    side: float,
    direction: float,
    amount: float,
) -> float:
    """Grow (`direction` 1) or shrink (-1) a tranche's longs (`side` 1) or shorts (-1).

    They move towards their weights of `equity`. Return the money moved, which is at most `amount`.
    """
    count, gaps = 0, 0.0
    for column in book.involved[: book.now.listed]:
        claim, stock = book.claims[tranche, column], book.stocks[column]
        gap = direction * side * (claim.weight * equity - claim.shares * stock.price)
        if claim.weight * side > 0 and gap > 0 and not stock.untouched:
            book.scratch[count], stock.weight, stock.released = column, gap, 0.0
            count, gaps = count + 1, gaps + gap
    amount = min(amount, gaps)
    if amount <= 0:
        return 0.0
    for place in range(count):
        book.stocks[book.scratch[place]].weight /= gaps
    bought = net_of_costs(book, costs, book.scratch, count, direction * side * amount)
    for place in range(count):
        column = book.scratch[place]
        claim, stock = book.claims[tranche, column], book.stocks[column]
        claim.shares = side * max(side * (claim.shares + stock.weight * bought / stock.price), 0.0)
    return amount
