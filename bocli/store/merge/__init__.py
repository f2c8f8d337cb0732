"""A saved trials.csv is a branch of one of the history's versions, and is merged with the latest three ways.

loading.py     from the file's bytes, even with a conflict of git's in them, to a sheet
sheet.py       the file's rows, and whether a cell could be a recorded value in another spelling
renames.py     columns that have another name
past.py        one trial through the versions
branches.py    the pasts of a trial that two git branches changed
pairing.py     which row is which trial
respelling.py  undoing what a spreadsheet did by itself
ancestor.py    the latest version that whoever saved the file certainly saw
three_way.py   cell by cell: an edit, or a difference that waits for the user
"""
