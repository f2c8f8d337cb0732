"""The rules of the record: observing, cancelling, the budget, the best trials, and the last check of a suggestion."""
