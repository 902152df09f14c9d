"""Thin layers that put the steps into scikit-learn, skfolio and vectorbt."""
