"""Statistics of columns and of rings."""

import math

from .common import Array, Arrays, Program, Sizes, body, noises, xp


@body
def covariance(n: Sizes, data: Array) -> Arrays:
    centred = data - data.mean(0)
    return [centred.T @ centred / (n[0] - 1)]


def correlation(n: Sizes, data: Array) -> Arrays:
    spread, c = xp.std(data, 0), xp.eye(n[1])
    spread[spread <= 0.1] = 1.0
    data -= data.mean(0)
    data /= math.sqrt(n[0]) * spread
    for i in range(n[1] - 1):
        c[i, i + 1 :] = c[i + 1 :, i] = data[:, i] @ data[:, i + 1 :]
    return [c]


def azimint_hist(n: Sizes, data: Array, radius: Array) -> Arrays:
    return [xp.histogram(radius, n[1], weights=data)[0] / xp.histogram(radius, n[1])[0]]


def azimint_naive(n: Sizes, data: Array, radius: Array) -> Arrays:
    width, rings = radius.max() / n[1], xp.zeros(n[1])
    for i in range(n[1]):
        rings[i] = data[(radius >= width * i) & (radius < width * (i + 1))].mean()
    return [rings]


PROGRAMS = {
    "covariance": Program(
        covariance, (50, 40), (1000, 800), (4000, 3200), lambda n: noises(1, n), compiles=True
    ),
    "correlation": Program(correlation, (30, 10), (600, 500), (1400, 1200), lambda n: noises(1, n)),
    "azimint_hist": Program(
        azimint_hist, (2000, 10), (1000000, 1000), (40000000, 1000), lambda n: noises(2, n[:1])
    ),
    "azimint_naive": Program(
        azimint_naive, (2000, 10), (200000, 200), (1000000, 500), lambda n: noises(2, n[:1])
    ),
}
