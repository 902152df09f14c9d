"""The general reader: a source becomes tables of cells, and a table a panel of numbers."""
