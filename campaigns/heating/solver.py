"""Heat conduction through half of a curing plate, by implicit steps with a fixed-point iteration on the reaction.

The constants are typical of an epoxy. Where the reaction runs away, the iteration fails and the solver exits with 1.
"""

import configparser
import json
import sys

import numpy as np
from scipy.linalg import solve_banded

ROOM, STEP = 295.0, 10.0  # K, s
DIFFUSIVITY, BIOT_PER_METRE, ADIABATIC_RISE = 2.5e-7, 150.0, 140.0  # m²/s, 1/m, K
FREQUENCY, ACTIVATION = 2e6, 9000.0  # 1/s, K


def oven_curve(oven):
    holds = (oven.getfloat(f"{stage}_{what}") for stage in ("dwell", "final") for what in ("temperature", "time"))
    (first, dwell, second, final), ramp = holds, oven.getfloat("ramp")
    corners = 60 * np.cumsum([0, (first - ROOM) / ramp, dwell, (second - first) / ramp, final])
    return np.interp(np.arange(0, corners[-1], STEP), corners, [ROOM, first, first, second, second])


def simulate(oven, plate):
    cells = plate.getint("cells")
    width = plate.getfloat("half_thickness") / cells
    mixing = DIFFUSIVITY * STEP / width**2
    skin = mixing * BIOT_PER_METRE * width
    matrix = np.array(
        [[-mixing] * cells, [1 + mixing, *[1 + 2 * mixing] * (cells - 2), 1 + mixing + skin], [-mixing] * cells]
    )
    temperature, cure, history = np.full(cells, ROOM), np.zeros(cells), []
    for air in oven:
        guess = temperature
        for _ in range(6):
            reacted = (1 - cure) * -np.expm1(-STEP * FREQUENCY * np.exp(-ACTIVATION / guess) * (0.3 + cure))
            heat = temperature + ADIABATIC_RISE * reacted + skin * air * (np.arange(cells) == cells - 1)
            guess, last = solve_banded((1, 1), matrix, heat), guess
            if abs(guess - last).max() < 1e-3:
                break
        else:
            sys.exit(f"no convergence at {guess.max():.0f} K")
        temperature, cure = guess, cure + reacted
        history.append([temperature.max(), np.ptp(temperature), np.ptp(cure), cure.max() < 0.5])
    peak, gradient, unevenness, _ = np.max(history, axis=0)
    results = {"cure": cure.min(), "peak": peak, "gradient": gradient, "unevenness": unevenness}
    minutes = {"duration": len(oven) * STEP / 60, "workable": np.sum(history, axis=0)[3] * STEP / 60}
    return results | minutes | {"energy": (oven - ROOM).sum() * STEP / 3600}


if __name__ == "__main__":
    settings = configparser.ConfigParser()
    settings.read(sys.argv[1])
    print(json.dumps(simulate(oven_curve(settings["oven"]), settings["plate"])))
