"""Five-fold validation of a perceptron, on the table of the elements in pymatgen."""

import warnings

import numpy as np
from pymatgen.core import Element
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

warnings.simplefilter("ignore")  # of properties that were never measured, and of networks that have not converged

FEATURES = ["group", "row", "X", "atomic_radius", "molar_volume", "ionization_energy", "electron_affinity"]
ELEMENTS = [element for element in map(Element.from_Z, range(1, 95)) if element.melting_point]
X = np.array([[getattr(element, name) for name in FEATURES] for element in ELEMENTS], dtype=float)
KILOKELVIN = np.array([element.melting_point for element in ELEMENTS]) / 1000


def validate(trial):
    shape = (trial["neurons"],) * trial["layers"]
    network = MLPRegressor(hidden_layer_sizes=shape, learning_rate_init=trial["learning_rate"], random_state=0)
    with threadpool_limits(1):
        model = make_pipeline(SimpleImputer(), StandardScaler(), network)
        predicted = cross_val_predict(model, X, KILOKELVIN, cv=KFold(5, shuffle=True, random_state=0))
    return {"error": 1000 * np.sqrt(np.mean((predicted - KILOKELVIN) ** 2))}
