"""Surrogates: BoTorch models of what the trials so far say about each outcome, anywhere in the space.

    n  trials        q  points that are considered jointly      d  columns of X
    m  outputs       M  members of an ensemble                  ...  any batch dimensions

X is in the unit cube (`space/encoder.py`). Models work on a latent scale, on which the results have unit variance and,
unless a target is to be matched, more is better (`transforms.py`). All tensors are in double precision.
"""
