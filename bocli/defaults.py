"""Every tuned constant of the engine, with its reason.

docs/performance.md says what each mechanism is worth, and tests/benchmarks/ablations.py which constants switch it off.
Variances are on the latent scale, on which the results have a variance of 1, and lengths are in the unit cube.
"""

from typing import NamedTuple

# ---- Encoding ----

RANK_SHARE = 0.5  # how far a pool's columns and descriptors are moved from a linear scale towards their ranks
FEW_LABELS = 24  # so few that each can have a length scale of its own
MOST_INDICATORS = 300  # labels with a column each. Beyond them, only those that were tried get one.
CONDITION_SCENARIOS = 3  # past trials over whose conditions an unknown condition is averaged

# ---- Molecules ----

MOLECULE_VIEWS = {"identity": 0.5, "fragments": 3.0, "plain descriptors": 2.0, "other descriptors": 2.0}  # as inputs
PART_VIEWS = {"amount": 0.25, "descriptors": 1.0}  # for each molecule in a mixture
FRAGMENT_RADIUS = 2  # bonds
FRAGMENT_BITS = 22  # of a fragment's code
MOST_LANDMARKS = 100  # molecules, to which the similarities of all others are exact
MOLECULES_TO_CHOOSE_BY = 2000  # on which descriptors are compared
ALIKE_DESCRIPTORS = 0.95  # the rank correlation from which only the first is kept
RARE_DESCRIPTOR = 0.02  # the share of molecules for which one has to differ from its median
DESCRIPTORS_FOR_EACH_MOLECULE = 3  # at most
PIECES_WORTH_PROCESSES = 5  # of about a second each

# ---- Outcome transforms ----

# The widths of the asinh, in distances from the median to the best or worst result. Narrower is more logarithmic.
BAD_TAIL_WIDTHS: tuple[float, ...] = (3, 1, 0.3, 0.1)  # for a long tail of bad results
GOOD_TAIL_WIDTHS: tuple[float, ...] = (3, 1)  # for a long tail of good ones
LEAST_TO_WARP_WITH_LIMITS = 6  # measured results
LEAST_TO_WARP_WITH_SOURCES = 10  # results. Fewer cannot choose both a transform and a link.

# ---- Cliffs ----

CLIFF_RATIO = 1000  # of a gap to the span of the results above it
CLIFF_RATIO_IF_COMPACT = 30  # if those are the majority, and the others lie closer to each other than to them
LEAST_CLIFF_OF_A_MINORITY = 0.02  # of the range of all results, where most lie beyond it
LEAST_ABOVE_A_CLIFF = 3  # results
LEAST_EXTENT_OF_A_REGIME = 0.05  # in some input. The best trials of a converged search are closer.
LEAST_TO_MODEL_BEYOND = 5  # different results. Fewer are predicted by the nearest.
SPAN_OF_EQUAL_RESULTS = 0.01  # of their value
DISCOUNTED_SHORTFALL = 1.0  # below the worst of the other results, at which the search sees them, on the latent scale
TRUST_IN_A_LONE_RESULT = 0.9  # the chance that a measurement at its point would be like it
LEAST_SCATTER_BEYOND = 0.25  # a cliff, in differences between the two nearest results there
NEGLIGIBLE_CHANCE = 0.05  # of the other side of a cliff, which a mean leaves out. It is outside the 90% interval too.

# ---- Outliers that show without a model ----

CONTRADICTING_SIGMAS = 6  # of the scatter of its replicates, by which a result has to miss them
LEAST_CONTRADICTION = 0.75  # and in standard deviations of all results. A smaller slip does little harm.
# Of two, one has to lie this many standard deviations of all results outside the others' range, or this many times the
# scatter of the nearest recipes from its twin. The second row is for a result that was in doubt, and its repeat.
CONTRADICTION_IN_A_PAIR = ((3.0, 8.0), (1.0, 3.5))
SCATTERS_TO_GO_BY = 40  # recipes, for the usual scatter of replicates
LARGEST_RELATIVE_NOISE = 0.1  # that is assumed of one recipe because the others show it
SPANS_OF_BATCHES = 1.5  # from the lowest median of a batch to the highest, within which an offset may be the cause
AS_GOOD_AS_THE_SAME = 0.02  # of its range, by which a setting of a replicate may be off
WITNESSES = 5  # the nearest recipes, which decide between two replicates
LEAST_TO_STAND_OUT = 6  # recipes, among which one can be extraordinary
# It is so beyond a gap of this many times the range of the others, or this number over that of the recipes less 4:
LONE_GAP = (1.5, 36)
LONE_GAP_OF_A_SLIP = (1.0, 6)
MOST_LONE_ONES = (12, 3)  # on a side where there can be a discovery, and on the bad one
REMOTE = 10  # usual distances to the nearest recipe, from which a bad result is no surprise
RESULTS_FOR_EACH_LONE_ONE = 10  # with more beyond the gap, they are a regime of their own
LONG_TAIL = 5  # distances from the median to the quartile. A normal's hundredth result lies at 3.5.
LONE_GAP_IN_A_TAIL = 8  # times the range of the others
NO_MEASUREMENT = 1e9  # times the other results: a penalty, which nobody needs to check

# ---- Outliers that a model finds ----

LEAST_SCREENED = 10  # results
SUSPECT_SIGMAS = 2.5  # of a leave-one-out error, from which the model is fitted again without that result
LEAST_SUSPECT = 0.7  # that error, on the latent scale
RESULTS_FOR_EACH_SUSPECT = 8
OUTLIER_SIGMAS = 6  # of its error under the second fit
OUTLIER_LEAD = 2.0  # over the largest of the other errors
LEAST_OUTLIER = 1.5  # and on the latent scale
SURROUNDING = 6  # nearest trials, among which two have to be
CLOSE = 0.35  # nearer than this share of the usual distance between trials
OPPOSITE = -0.3  # and in directions with a cosine below this
REPEATED_SHARE = 0.25  # of a batch, at most
WORTH_A_REPEAT = 0.5  # the shortfall from the front, up to which a doubtful trial may matter

# ---- Noise ----

# The means and standard deviations of the priors on log variances:
LOG_NOISE_BEYOND_THE_KNOWN = (-5.0, 2.0)  # a standard error seldom covers all that differs between two runs
LOG_BATCH_VARIANCE = (-1.5, 1.5)
LEAST_PAIRS = 5  # of replicates, whose scatter is taken for their noise
NOISE_RATIO_OF_ONE_RESULT = 30  # to the usual variance, at most, in what is expected of a new measurement
NOISE_PROFILE_STEPS = 12
NOISE_PROFILE_SDS = (1.0, 2.5)  # of the log variance across the space
NOISE_PROFILE_LENGTHS = (0.1, 1.5)  # in usual distances between trials

# ---- The kernel and its hyperprior ----

# A member for each row: the smoothness of its Matérn term, and the log variances of that term and of the curves.
KERNEL_FAMILIES: tuple[tuple[float, float, float], ...] = (
    (2.5, 0, -3),
    (2.5, -2, 0),
    (1.5, -0.5, -1),
    (0.5, 0, -2),
    (2.5, -1, -1),
    (1.5, 0, -2),
)
MOST_FOR_ALL_FAMILIES = 100  # results. With more, the evidence soon settles on one, and fitting is slower,
FEWER_FAMILIES = 3  # so only the first rows are used.
LENGTHSCALE = 0.35  # times the root of the number of inputs (Hvarfner et al. 2024)
LOG_NOISE = -3
LEAST_NOISE = 1e-6  # which keeps the covariance well conditioned
LOG_CURVE_VARIANCES = (0, -0.5, -1.5)  # of the linear, quadratic and cosine terms, beside the family's
# With molecules, these three instead. Among a hundred descriptors, a curve in one is mostly chance.
MOLECULE_FAMILIES: tuple[tuple[float, float, float], ...] = ((1.5, 1, -3), (2.5, 1, -2), (0.5, 1, -3), (1.5, 0, -2))
MOLECULE_LENGTHSCALE = 0.6
MOLECULE_CURVE_VARIANCES = (1, -3, -4)
CURVE_TERMS = 10  # in the curve of one input
ALL_CURVE_TERMS = 300  # in those of all inputs together
HYPERPRIOR_SD = {  # of the logarithms
    "lengthscale": 0.6,
    "matern": 1,
    "noise": 2,
    "curves": 1.5,
    "decay": 0.5,
    "relevance": 0.7,  # of each input
    "curve": 1.0,  # of each input
    "view": 1.2,  # of all the inputs in one view of a molecule
    "source curve": 2,
    "residual": 2.5,  # beside a prior or a related campaign, which may explain everything or nothing
    "residual of a fidelity": 1.5,
    "classifier": 1,
}
CLASSIFIER_PRIOR_VARIANCE = 9.0  # a latent sd of 3 lets a probit be nearly certain

# ---- Sources: cheaper fidelities, related campaigns and physical priors ----

SOURCE_SLOPE = 0.9  # the prior mean of a member that follows its sources, in their standard deviations
SOURCE_TERMS = 4  # in the curve that bends the link
SOURCE_CURVE_WIDTH = 1.5  # standard deviations of a source, beyond which that curve levels off
# For a member that starts out ignoring the sources, and for one that follows them:
LOG_RESIDUAL_VARIANCE = (0, -2)
SOURCE_SLOPE_VARIANCE = (0.02, 0.22)
LOG_SOURCE_CURVE_VARIANCE = (-6, -3)
# Runs at the target crowd near the top, where a source hardly varies. For other sources, and for a cheaper fidelity:
LEAST_SOURCE_VARIANCE = (0.0025, 0.1)
LINK_STEP = 0.25  # over which the slope of a link is taken: about the uncertainty that it passes up
UNTRIED_VARIANCE = 0.15  # by which a level without results is taken to differ from the one below
UNTRIED_LENGTHSCALE = 8**-0.5
UNTRIED_NOISE = 0.0015

PRIOR_GUESSES = 3000  # random settings of a physical prior's constants
PRIOR_DECADES = (0.7, 2.5)  # the spread of those guesses: some near 1, and some far from it
PRIOR_STARTS = 6  # the best guesses, which least squares refines
PRIOR_STEPS = 40
PRIOR_TRIALS = 500  # that the constants are fitted to
PRIOR_LIMIT = 30  # standard deviations, at which a prior's prediction near a pole is cut off

# ---- Fitting a Gaussian process ----

FIT_STEPS = 24
FIT_LEARNING_RATE = 0.3  # in standard deviations of the hyperprior
LEARNING_RATE_DECAY = 0.8  # the share of it that is gone by the last step
ADAM_BETAS = (0.6, 0.9)  # a short memory, for so few steps
ADAM_EPSILON = 0.1  # smaller gradients move a coordinate in proportion, so that it can come to rest
ANCHOR_SCATTER = 0.5  # of the members' priors, in standard deviations of the hyperprior
EVIDENCE_TEMPERING = 0.5  # the evidence at a fitted mode flatters the best member
LEAST_WEIGHT = 0.03  # of a member that is worth its time
EP_ITERATIONS = 5

# Limits on time, which is cubic in these numbers of results.
MOST_TUNED = 256  # that hyperparameters are fitted to
MOST_FOR_A_MIXTURE = 512  # beyond which only the best member is kept
MOST_CONDITIONED = 2000  # that a process is conditioned on
MOST_CLASSIFIED = 1000  # the same for a classifier, which iterates
MOST_FOR_A_SLOW_FIT = 1000  # by SingleTaskGP, exact boosting or symbolic regression
BEST_IN_A_SUBSET = 0.1  # the share of such a subset that is the best results

# ---- Calibrating intervals ----

# Hyperparameters and transforms are fitted to all n results, so fresh errors are 1 + this / n times the held-out ones.
OPTIMISM_OF_A_PROCESS = 10.0
OPTIMISM_WITH_TREES = 6.0  # whose errors out of bag are honest
LEAST_TO_CALIBRATE = 4  # results
CALIBRATED_FREELY = 20  # results. Fewer may narrow an interval only in proportion.
LEAST_CALIBRATION = 0.05

# ---- Trees beside the Gaussian process ----

STACKED_TREES = 48
LEAST_FOR_TREES = 4  # results
TREE_FEATURES = 0.7  # the share that is tried at each split
STACKING_PRIOR_TRIALS = 100  # small campaigns do better with fixed weights than with any that they could estimate
SHARE_OF_THE_PROCESS = (0.5, 0.65)  # before any evidence, and the same with molecules
WORTH_BOOSTING = 5000  # results, from which boosted trees are both quicker and more accurate than a forest
STACKED_BOOSTERS = (5, 0.85)  # how many, and the share of the results that each sees

# ---- The named surrogates ----

ENSEMBLE_MEMBERS = {"forest": 96, "boosting": 12, "svr": 24, "symbolic": 10}  # as many as fit in about a second
ENSEMBLE_NUGGET = 1e-4  # the variance where all members agree
NOISE_SHARES = (0.02, 0.1, 0.25, 0.5, 0.7)  # of the held-out error. Never all of it, or the search would not explore.
UNCALIBRATED_NOISE = 0.1
BOOSTING = {"n_estimators": 40, "learning_rate": 0.2, "max_features": 0.5}
HISTOGRAM_BOOSTING = {"max_iter": 300, "learning_rate": 0.12, "max_bins": 63, "max_features": 0.3}
BOOSTING_LEAVES = (8, 200, 100)  # the least, the results for each further one, and the most
RIDGE_PRIORS = {"alpha_1": 1, "alpha_2": 0.01, "lambda_1": 1, "lambda_2": 1}  # so that a few results never fit exactly
FOURIER_FEATURES = 400
FOURIER_GAMMAS = (0.1, 0.3, 1, 3)  # over the total variance of the features
OPERON = {"population_size": 300, "optimizer_iterations": 4, "local_search_probability": 0.5, "tournament_size": 3}
FORMULA_LENGTHS = (6, 25)  # the shortest limit, which grows by one for two results, and the longest
FORMULA_EFFORT = 30_000  # evaluations
MOMENT_SAMPLES = 256  # from a user's posterior that is not Gaussian


class _Svr(NamedTuple):
    penalties: tuple[float, ...] = (1.0, 10.0, 100.0)
    gammas: tuple[float, ...] = (1 / 8, 1 / 2, 2)  # over the total variance of the features
    epsilon: float = 0.05
    least_tuned: int = 8  # results. With fewer, the middle penalty and gamma are taken.
    most_tuned: int = 500
    most_trials: int = 3000  # in one fit, whose time is quadratic


class _Network(NamedTuple):
    members: int = 16
    width: int = 32
    weight_sd: float = 1.5  # over the root of a layer's inputs
    bias_sd: float = 0.5
    noise: float = 0.02  # that training assumes. The one that is reported comes from held-out trials.
    minibatch: int = 128
    learning_rate: float = 0.06
    least_steps: int = 150  # and one more for each result
    most_steps: int = 1500


SVR, NETWORK = _Svr(), _Network()

# ---- The default acquisition: standard deviations of optimism ----

SIGMAS = 1.5
FRONT_SIGMAS = 1.0  # a front always has gaps to fill, which is exploration enough
POOL_SIGMAS: tuple[float, ...] = (0.5, 1.9)  # picks alternate between exploiting and exploring
WIDER_BOUNDS: tuple[tuple[float, float], ...] = (
    (4, 0.03),
    (10, 0.005),
)  # with the share of the improvement that counts
WIDER_BOUNDS_EVERY = 4  # trials
EXPLORING_SHORTFALL = (0.5, 0.15)  # from which a pick is said to explore: on the latent scale, and on that of merits

# ---- Improvement ----

RAYS = 512  # along which hypervolume is measured
REFERENCE_MARGIN = 0.7  # of the front's extent. With a nearer reference point, the search never widens the front.
LEAST_FRONT_EXTENT = 0.5  # in distances from the median trial to the best
LEAST_SPAN = 0.25  # of that extent, from a `threshold` that no trial has passed
NEGLIGIBLE_IMPROVEMENT = 0.03
NEGLIGIBLE_HYPERVOLUME = 1e-4
SHORTFALL_SCALE = 0.1  # falling this far short of the front costs as much as a factor of e in a probability
BELOW_THE_WORST = 0.5  # the value to beat while no trial is feasible and at the target
BEFORE_ANY_TRIAL = -3.0
QUANTILE_SAMPLES = 32

# ---- Pending trials ----

PENDING_NOISE_SHARE = 0.05  # with all of the noise, a batch would be one point several times, all but repeated
NOVEL_VARIANCE = 0.3  # the share of its variance that pending trials have to leave a point, for it to count in full
MOST_PENDING = 400  # that a model is conditioned on
MOST_EXHAUSTED = 100
MOST_IN_THE_BASELINE = 500

# ---- Feasibility ----

FEASIBILITY_SAMPLES = 64
LOG_WEIGHT_OF_A_MISS = (-5, -2)  # of a sample that just breaks a rule, and for each standard deviation further
FAILURE_CAUTION = 4  # further times that the log odds of working count, below even odds
FEASIBILITY_SPREAD = 0.5  # the power of the standard deviation, while nothing feasible is known

# ---- The named acquisitions ----

UCB_SIGMAS = 2.0
SCREENING_SIGMAS = {
    "ei": 1.5,
    "ehvi": 1.5,
    "pi": 0.5,
    "thompson": 2,
    "knowledge-gradient": 2,
}  # of the bound that screens for each
SWEEP_SIGMAS = 4  # at the start of a sweep
SWEEP_POWER = 1.5  # so that more of its steps are near exploiting
SWEEP_STEPS = 4  # for single suggestions
SHORT_SWEEP = 12  # picks, up to which each gets a shortlist of its own
BOUNDARY_WEIGHT = 4  # under `explore`, the power of the probability that a classifier is wrong
IMPROVEMENT_SAMPLES = 128
PI_SMOOTHING = 0.05  # standard deviations
MOST_OBJECTIVES_FOR_BOXES = 3
BASELINE_FOR_BOXES = 48  # the past and pending trials that could be the best
BASELINE_FOR_RAYS = 192
KG_SAMPLES = 24
KG_RIVALS = 7

# ---- Fidelities ----

# The link is the share of the variance at the target that the cheapest level accounts for.
ASSUMED_LINK = 0.4  # until results at the target say more
LINK_SIGMAS = 1.0  # standard errors that are taken off a correlation between levels
WEAK_LINK = 0.3  # below which no cheap run is chosen, and half the members of the model ignore the cheap level
CONFIRMATION_SHARE = 0.3  # of its improvement that a result is worth now, when it could also be confirmed later
CHEAP_ADVANCE = 2.0  # runs at the target that cheap ones may cost before the first of those
MOST_CHEAP_PER_RUN = 2.0  # and for each run at the target, with a close link
SCREENING_OVERDRAFT = 1.5  # of that allowance, for cheap runs at a point that is about to go to the target
RELATIVE_COST_POWER = 0.5  # one slow run is only some evidence that a point is slow
TAIL_NODES = (
    -2.0,
    -1.0,
    -0.4,
    0.0,
    0.4,
    0.8,
    1.2,
    1.7,
    2.2,
    2.8,
    3.5,
)  # of a quadrature that reaches into the upper tail
TRIALS_BEFORE_THE_DESIGN = 2  # that related campaigns choose. The design is kept in case they mislead.

# ---- Maximising an acquisition ----

SHORTLISTS = 4  # drawn for one batch
MOST_FROM_A_SHORTLIST = 64
LEAST_SHORTLIST = (32, 160)  # points, and where another function will choose among them
SHORTLIST_PER_PICK = (24, 4, 6)  # points for each of the first so many picks, and for every pick
SEARCHED_SHARE = 0.75  # of a shortlist. The rest is the best of the random points.
KEPT_OF_A_LIST = 2000  # candidates of a pool or a grid, for the later shortlists of a batch
LARGE_CAMPAIGN = 1000  # trials. Its posterior is slow, and its best trials are already near the maximum,
LARGE_CAMPAIGN_EFFORT = 0.5  # so the local search is shorter.
LATER_EFFORT = 1 / 3  # for a shortlist that starts from the last one

RAW_SAMPLES = 512
MOST_MOVED = 256  # past trials that are moved into the region, to start from
CHAINS = 32
LOCAL_SEARCH_ROUNDS = 12
ROUNDS_PER_SETTING = (1 / 3, 40)  # further ones, for up to so many settings
# Instead, where the gradient can move every setting freely: the least, those for each setting, and the most.
ROUNDS_BEFORE_THE_GRADIENT = (4, 0.8, 16)
NEIGHBOURS = 256  # in a round, of all chains together
LEAST_NEIGHBOURS = 4  # of each chain
CULLING_ROUNDS = 3
CULLING_KEEPS = 2 / 3
CROSSOVER = (0.15, 0.3)  # the share of neighbours that take from another chain, and of their settings that they take
MUTATION_DECADES = (-2.5, -0.4)  # the logarithms of the smallest and the largest size of a step
WIDE_MUTATIONS = 0.3  # the share that move many settings, and not about one
REDRAWN_MUTATIONS = 0.2  # that draw their settings afresh
ZEROING_MUTATIONS = 0.06  # that switch an ingredient off

GRADIENT_STARTS = 8
GRADIENT_STEPS = 30  # at most
GRADIENT_TOLERANCE = 0.02  # the rise in the logarithm of an acquisition that is worth
PATIENCE = 2  # this many more steps
FIRST_STEP = 0.05
LARGEST_STEP = 0.2
STEP_FACTORS = (0.5, 1.3)  # after overshooting, and otherwise

# ---- Shared settings ----

DESIGNED_SHARED_VALUES = 3  # that are spread over the range before the model chooses any
FAR_SHARED_VALUE = 0.4  # from those tried, in ranks. The very furthest would always be an edge.


class _Shared(NamedTuple):
    shortlist: int = 256  # points, from which values are taken
    chains: int = 8
    effort: float = 0.5
    other_values: int = 4  # besides the two most promising
    sketched: int = 24  # picks for each value
    sketch_effort: float = 0.15
    samples: int = 256


SHARED = _Shared()

# ---- The evolutionary search ----

MANY_OBJECTIVES = 4  # from which crowding no longer tells a front's points apart
SBX = {"eta": 15, "prob": 0.9}  # those of pymoo's NSGA-II
POLYNOMIAL_MUTATION = {"eta": 20, "prob": 0.9}
LABEL_MUTATIONS = 0.5  # in each child

# ---- Devices ----

CPU_CHUNK = 512  # candidates at a time
TRIALS_WORTH_THREADS = 300
CANDIDATES_WORTH_THREADS = 9000
MOST_THREADS = 8  # the matrices are too small for more
SEARCHED_CANDIDATES = 10_000  # about as many as a local search scores for one batch
KERNEL_WORK = 1000  # an entry of the kernel, for all members, costs about as much as this many multiplications
# No GPU has been measured, so these three are estimates.
WORTH_A_GPU = 2e10  # as 1,000 results, or 100 and a pool of 200,000: where two cores take longer than CUDA's start
LEAST_GPU_MEMORY = 2**30  # bytes
BYTES_PER_KERNEL_ENTRY = 600  # for all members, with the intermediate results
