"""What to try next. Every suggestion goes the same way:

trials -> encode -> fit -> draw feasible, rounded candidates -> score -> pick the batch -> verify -> rows
"""
