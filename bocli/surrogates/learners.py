"""scikit-learn's regressors, as members of an ensemble. Each imports only what it needs, since that takes time."""

from functools import partial

import numpy as np

from bocli import defaults
from bocli.spec.arithmetic import Array
from bocli.surrogates.ensemble import Learner, Member


def tree(x: Array, y: Array, seed: int) -> Member:
    """An extremely randomised tree (Geurts et al. 2006)."""
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    with config_context(skip_parameter_validation=True):
        grown = ExtraTreeRegressor(max_features=defaults.TREE_FEATURES, random_state=seed).fit(x, y, check_input=False)
    return partial(grown.tree_.predict)


def boosting(x: Array, y: Array, seed: int) -> Member:
    from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    if len(x) > defaults.MOST_FOR_A_SLOW_FIT:
        least, trials_for_each, most = defaults.BOOSTING_LEAVES
        size = defaults.HISTOGRAM_BOOSTING | {"max_leaf_nodes": min(most, least + len(x) // trials_for_each)}
        histograms = HistGradientBoostingRegressor(early_stopping=False, random_state=seed, **size)
        with threadpool_limits(1, "openmp"):  # the members already share the cores
            return partial(histograms.fit(x, y).predict)
    booster = GradientBoostingRegressor(random_state=seed, **defaults.BOOSTING)
    return partial(booster.fit(x, y).predict)


def svr(x: Array, y: Array, rng: np.random.Generator) -> Learner:
    """With an RBF kernel, whose width and penalty are cross-validated once for all members."""
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVR

    options, usual = defaults.SVR, 1 / max(x.var(axis=0).sum(), 1e-9)
    some = rng.permutation(len(x))[: options.most_tuned]
    grid = {"C": options.penalties, "gamma": [usual * gamma for gamma in options.gammas]}
    settings = {name: values[len(values) // 2] for name, values in grid.items()}
    if len(x) >= options.least_tuned:
        search = GridSearchCV(SVR(epsilon=options.epsilon), grid, cv=3, scoring="neg_mean_squared_error", refit=False)
        settings = search.fit(x[some], y[some]).best_params_
    rows = slice(options.most_trials)
    return lambda x, y, _: SVR(epsilon=options.epsilon, **settings).fit(x[rows], y[rows]).predict
