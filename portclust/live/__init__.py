"""From a tested strategy to what to hold next, and the orders that get there."""
