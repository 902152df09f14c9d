"""Plumbing that knows nothing of portfolios."""
