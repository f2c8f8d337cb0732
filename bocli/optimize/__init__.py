"""What to try next. `propose.py` has the steps of a suggestion, in order."""
