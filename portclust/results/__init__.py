"""From fills to tables, figures, evidence and plain sentences."""
