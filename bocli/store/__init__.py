"""trials.csv, its lock and its history, and the one reader of users' tables."""
