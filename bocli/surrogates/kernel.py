"""The kernel of the default model, for M settings of its hyperparameters at once.

    k = Matérn, with a length scale for each input  +  a smooth curve in each input  +  a curve in each source  +  1

The curves are sums of basis functions, so they cost one matrix product however many inputs there are. They carry main
effects across the space, where the Matérn term alone falls back to the mean. GPyTorch's `MaternKernel` has one
smoothness for a whole batch, so members that differ in it could not be fitted together.
"""

import math
from typing import Any, NamedTuple

import torch
from gpytorch.kernels import Kernel
from torch import Tensor

from bocli import defaults
from bocli.surrogates.posterior import times_transpose
from bocli.surrogates.training_data import FeatureLayout

_MATERN = {2.5: (1, 1 / 3), 1.5: (1, 0), 0.5: (0, 0)}  # smoothness: a and b in (1 + a r + b r²) exp(-r)

# The columns of the hyperparameters, all logarithms. After them come a relevance for each input, and then a weight
# for each input's curve.
(
    INVERSE_LENGTHSCALE,
    MATERN_VARIANCE,
    NOISE_VARIANCE,
    LINEAR_VARIANCE,
    QUADRATIC_VARIANCE,
    COSINE_VARIANCE,
    COSINE_DECAY,
    RESIDUAL_VARIANCE,  # a factor of all the variances above: what the sources leave for the inputs to explain
    SOURCE_CURVE_VARIANCE,
) = range(COMMON := 9)


class Members(NamedTuple):
    """What sets the M members apart, and is not fitted."""

    matern: Tensor  # M x 2: a and b
    trusts_sources: Tensor  # M: 1 if it starts out following the sources, and 0 if it starts out ignoring them

    def take(self, which: Tensor) -> "Members":
        return Members(self.matern[which], self.trusts_sources[which])


class Hyperprior:
    """Independent normal priors, with a row of `mean` and `sd` for each member."""

    def __init__(self, layout: FeatureLayout, count: int, prior_variance: float, like: Tensor) -> None:
        families, lengthscale, curve_variances = (
            (defaults.MOLECULE_FAMILIES, defaults.MOLECULE_LENGTHSCALE, defaults.MOLECULE_CURVE_VARIANCES)
            if layout.has_molecules
            else (defaults.KERNEL_FAMILIES, defaults.LENGTHSCALE, defaults.LOG_CURVE_VARIANCES)
        )
        smoothness, matern_variance, curve_variance = zip(*families[:count], strict=True)
        trust = [layout.sources > 0 and (not row % 2 or layout.is_linked) for row in range(len(smoothness))]
        self.members = Members(like.new_tensor([_MATERN[nu] for nu in smoothness]), like.new_tensor(trust))
        inputs, trusts = int(layout.groups.max()) + 1, self.members.trusts_sources
        self.mean = like.new_zeros(len(smoothness), COMMON + 2 * inputs)
        # A row for each view, by which a change in its weight moves the relevance of its inputs and their curves
        self.views, weights = like.new_zeros(len(layout.views), COMMON + 2 * inputs), like.new_ones(inputs)
        for row, (start, stop, weight) in zip(self.views, layout.views, strict=True):
            weights[start:stop] = weight / (stop - start)
            row[COMMON + start : COMMON + stop] = row[COMMON + inputs + start : COMMON + inputs + stop] = 1
        self.mean[:, COMMON:] = (weights.log() / 2).repeat(2)
        self.mean[:, COMMON + inputs :] += (inputs / weights.sum()).log()  # which the kernel divides by
        self.mean[:, INVERSE_LENGTHSCALE] = -math.log(lengthscale * math.sqrt(float(weights.sum())))
        self.mean[:, MATERN_VARIANCE] = like.new_tensor(matern_variance)
        self.mean[:, NOISE_VARIANCE] = defaults.LOG_NOISE
        curves = like.new_tensor(curve_variance)[:, None] + like.new_tensor(curve_variances)
        self.mean[:, LINEAR_VARIANCE : COSINE_VARIANCE + 1] = curves
        self.mean[:, RESIDUAL_VARIANCE] = math.log(prior_variance) + _by_trust(defaults.LOG_RESIDUAL_VARIANCE, trusts)
        self.mean[:, SOURCE_CURVE_VARIANCE] = _by_trust(defaults.LOG_SOURCE_CURVE_VARIANCE, trusts)
        sd = defaults.HYPERPRIOR_SD
        common = [sd["lengthscale"], sd["matern"], sd["noise"], *[sd["curves"]] * 3, sd["decay"], 0, sd["source curve"]]
        self.sd = like.new_tensor([*common, *[sd["relevance"]] * inputs, *[sd["curve"]] * inputs]).repeat(len(trust), 1)
        residual = sd["residual of a fidelity" if layout.is_linked else "residual"]
        self.sd[:, RESIDUAL_VARIANCE] = residual * trusts + sd["classifier"] * (prior_variance != 1)


class MaternPlusCurves(Kernel):  # type: ignore[misc]
    """Takes the output of `with_basis`, which holds all that does not depend on the hyperparameters."""

    def __init__(self, layout: FeatureLayout, members: Members, hyperparameters: Tensor) -> None:
        """`hyperparameters` has a row for each member, as in `Hyperprior`."""
        super().__init__(batch_shape=hyperparameters.shape[:1])
        self.layout, self.members, self.hyperparameters = layout, members, hyperparameters
        common = hyperparameters[:, :COMMON].split(1, dim=1)
        relevance, curves = hyperparameters[:, COMMON:].chunk(2, dim=1)
        # The root of 5 is that of the Matérn 5/2, kept for all members. Labels get half of it squared, so that two
        # of them are as far apart as the two ends of a range.
        units = (layout.ordered.to(relevance) + 1).mul(5 / 2).sqrt()
        self.scales = ((common[INVERSE_LENGTHSCALE] + relevance).exp()[:, layout.groups] * units)[:, None]
        self.outputscale = (common[MATERN_VARIANCE] + common[RESIDUAL_VARIANCE]).exp()[:, None]
        self.noise = (common[NOISE_VARIANCE] + common[RESIDUAL_VARIANCE]).exp()[:, 0] + defaults.LEAST_NOISE

        each = (curves + relevance + common[RESIDUAL_VARIANCE] - math.log(relevance.shape[1]))[:, layout.groups]
        frequencies = relevance.new_tensor(range(1, _terms(layout) - 1)).log()
        cosines = common[COSINE_VARIANCE] - 2 * common[COSINE_DECAY].exp() * frequencies
        higher = torch.cat([common[QUADRATIC_VARIANCE], cosines], dim=1)[:, :, None] + each[:, None, layout.ordered]
        variances = [
            (common[LINEAR_VARIANCE] + each).exp(),
            higher.flatten(1).exp(),
            _by_trust(defaults.SOURCE_SLOPE_VARIANCE, members.trusts_sources)[:, None].expand(-1, layout.sources),
            common[SOURCE_CURVE_VARIANCE].exp().expand(-1, layout.sources * defaults.SOURCE_TERMS),
        ]
        self.basis_variances = torch.cat(variances, dim=1)[:, None]

    def take(self, which: Tensor) -> "MaternPlusCurves":
        return MaternPlusCurves(self.layout, self.members.take(which), self.hyperparameters[which])

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **_: Any) -> Tensor:
        """From `... x q x F` and `... x q' x F` to `... x M x q x q'`, or with `diag` to `... x M x q`."""
        width, x1, x2 = len(self.layout.groups), x1.unsqueeze(-3), x2.unsqueeze(-3)
        basis1, basis2 = x1[..., width:], x2[..., width:]
        if diag:
            return (self.outputscale + times_transpose(basis1 * basis2, self.basis_variances))[..., 0] + 1
        a, b = x1[..., :width] * self.scales, x2[..., :width] * self.scales
        squared = ((a * a).sum(-1)[..., :, None] + (b * b).sum(-1)[..., None, :]).add_(times_transpose(a, b), alpha=-2)
        r = squared.clamp_min(1e-18).sqrt()
        linear, quadratic = (self.outputscale * self.members.matern[:, column, None, None] for column in (0, 1))
        polynomial = torch.addcmul(self.outputscale, r, torch.addcmul(linear, quadratic, r))
        return torch.addcmul(times_transpose(basis1, basis2 * self.basis_variances) + 1, polynomial, (-r).exp())


def with_basis(layout: FeatureLayout, features: Tensor, sources: Tensor) -> Tensor:
    """`... x F`: the features, then the basis functions, each with about unit variance. `sources` are standardised."""
    quantities = features[..., layout.ordered]
    linear = torch.where(layout.ordered, (features - 0.5) * math.sqrt(12), features)  # Legendre polynomials
    quadratic = (6 * (quantities - 0.5) ** 2 - 0.5) * math.sqrt(5)
    frequencies = math.pi * features.new_tensor(range(3, _terms(layout) + 1))
    cosines = math.sqrt(2) * torch.cos(frequencies[:, None] * quantities[..., None, :]).flatten(-2)
    columns = [features, linear, quadratic, cosines]
    if layout.sources:
        angle = math.pi * torch.sigmoid(sources / defaults.SOURCE_CURVE_WIDTH)
        columns += [sources, *(torch.cos(order * angle) * 2 / order for order in range(1, defaults.SOURCE_TERMS + 1))]
    return torch.cat(columns, dim=-1)


def _terms(layout: FeatureLayout) -> int:
    """In each input's curve. Fewer where there are many inputs: no campaign has the trials to fit thousands."""
    return max(2, min(defaults.CURVE_TERMS, defaults.ALL_CURVE_TERMS // max(1, int(layout.ordered.sum()))))


def _by_trust(values: tuple[float, float], trusts_sources: Tensor) -> Tensor:
    """The first value for members that ignore the sources, and the second for those that follow them."""
    return values[0] + (values[1] - values[0]) * trusts_sources
