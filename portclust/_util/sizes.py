"""The largest jobs accepted. Past these, a quick refusal replaces running out of memory."""

MAX_ROWS = 100_000
MAX_CELLS = 400_000_000  # rows x tickers
MAX_ELIGIBLE = 15_000  # stocks clustered at one time
MAX_TRIALS = 100_000  # in one sweep
