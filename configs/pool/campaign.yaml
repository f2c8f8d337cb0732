# A choice among the rows of a table, such as compounds that could be made.
version: 1

candidates: {file: candidates.csv, id: id}   # the table can be sorted or extended at any time

parameters:                                  # its columns that describe a candidate
  formula: {type: formula}                   # bo supplies the chemistry
  route: {type: categorical}

objectives:
  band_gap: {goal: match, target: 1.34, unit: eV}

batch_size: 3
