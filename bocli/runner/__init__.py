"""`bo run`: evaluating trials, here or on Slurm.

A driver asks for trials and hands them to jobs. A job evaluates its trials and records their results itself, so a
driver can die at any time. Two leases in each trial's folder keep order: a driver holds one while it tends the trial,
and a job holds the other while it runs it.
"""
