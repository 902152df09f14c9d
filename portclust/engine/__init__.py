"""The backtest: `scan` reads prices alone, `walk` carries the picks, and `fills` trades them."""
