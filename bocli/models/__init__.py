"""Surrogates: what the trials so far say about every outcome, anywhere in the space.

n trials, N candidates, A anchors, F features, M members of an average, k outcomes. All tensors are in double precision.
Surrogates work on a latent scale, on which more is better and the results have unit variance: see `warp.py`.
"""
