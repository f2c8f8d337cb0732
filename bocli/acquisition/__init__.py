"""Acquisition functions: how much a candidate is worth trying.

Each is a BoTorch `AcquisitionFunction` from `b x 1 x d` candidates to b logarithms, so that the probability of being
feasible is a term of any of them. One objective or several, all measure improvement on one `ParetoFront`, which
BoTorch's analytic functions cannot do for several objectives or for a target to be matched.
"""
