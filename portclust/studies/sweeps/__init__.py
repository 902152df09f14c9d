"""Many settings at once, on one machine or many, and how far to trust the best."""
