"""What is known on each row: prices, the calendar, members and who is eligible."""
