"""Covariance, limits and the cvxpy problems that set weights, as functions of arrays."""
