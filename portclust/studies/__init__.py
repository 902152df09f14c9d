"""Whatever runs many backtests, or describes a market."""
