"""Distances between series, linkage trees and their cuts, as functions of arrays."""
