"""The reflectance of thin films on silicon at normal incidence, by the transfer-matrix method.

The films are taken to have no absorption and no dispersion.
"""

import math

INDICES = {"fluoride": 1.38, "silica": 1.46, "alumina": 1.65, "nitride": 2.0, "zinc sulfide": 2.3, "titania": 2.45}
WAVELENGTHS = range(420, 1001, 10)  # nm


def silicon(wavelength: float) -> float:
    """A Cauchy curve that gives about 5.0 at 420 nm, 3.9 at 600 nm and 3.6 at 1000 nm."""
    microns = wavelength / 1000
    return 3.53 + 0.045 / microns**4


def reflected(layers: list[tuple[float, float]], wavelength: float) -> float:
    """`layers` are (index, thickness in nm), from the air down."""
    electric, magnetic = 1 + 0j, complex(silicon(wavelength))
    for index, thickness in reversed(layers):
        phase = 2 * math.pi * index * thickness / wavelength
        electric, magnetic = (
            math.cos(phase) * electric + 1j * math.sin(phase) / index * magnetic,
            1j * index * math.sin(phase) * electric + math.cos(phase) * magnetic,
        )
    return abs((electric - magnetic) / (electric + magnetic)) ** 2


def reflectance(trial: dict) -> dict:
    films = [("fluoride", trial["top"]), (trial["material"], trial["middle"]), ("titania", trial["bottom"])]
    layers = [(INDICES[material], thickness) for material, thickness in films]
    return {"reflectance": round(100 * sum(reflected(layers, each) for each in WAVELENGTHS) / len(WAVELENGTHS), 4)}
