"""From the past and a strategy's state to target weights: screen, pick, weigh and gate."""
