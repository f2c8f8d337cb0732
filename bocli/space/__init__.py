"""Rows to arrays and back: sampling, rounding, constraints and chemistry.

Points are the rows of a float array with a column for each input, settings first, and a last one for the row of the
pool (-1 without one). Numbers are in the user's units, and a label is its index in `SearchSpace.labels`.
"""
