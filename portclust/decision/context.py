"""What the steps of a rebalance are given."""

from typing import NamedTuple

from portclust._util.arrays import Ints
from portclust.decision.state import NO_STOCKS, Choice, Weights
from portclust.market.view import View


class OwnState(NamedTuple):
    """What a strategy remembers of the tranche that is being rebalanced."""

    tranche: int
    last_choice: Choice | None
    """None on the first trade day."""


class OwnAccount(NamedTuple):
    """The real account, at the last prices that the decision reads."""

    equity: float
    """The whole account's, as an amount of money."""
    held: Weights
    """The tranche's positions, as shares of the money that the gate lets it invest."""


class DecisionContext(NamedTuple):
    """The inputs of one tranche's rebalance. The state and the account are only there if declared.

    So a step that forgets to declare one in `reads` fails at once, and is never shared by mistake.
    """

    view: View
    previous: Ints
    """The columns of the tranche's previous picks."""
    cash_rate: float
    """The yearly interest on cash that is known on the view's last row."""
    own_state: OwnState | None = None
    own_account: OwnAccount | None = None
    pool: Ints = NO_STOCKS
    """The columns of the stocks that passed the screens, once those have run."""
    labels: Ints | None = None
    """The cluster of each stock in the pool, if the strategy clusters."""

    @property
    def state(self) -> OwnState:
        assert self.own_state, "A step that reads the state must declare Reads.STATE."
        return self.own_state

    @property
    def account(self) -> OwnAccount:
        assert self.own_account, "A step that reads the account must declare Reads.LEDGER."
        return self.own_account
