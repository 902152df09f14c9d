"""From target weights to orders, their costs, and vectorbt's fills."""
