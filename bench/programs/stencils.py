"""Explicit stencils."""

from .common import HEAD, HI, IN, LO, TAIL, Array, Arrays, Program, Sizes, body, noise, noises, xp


@body
def jacobi_step(a: Array, b: Array) -> None:
    b[IN] = (a[LO] + a[IN] + a[HI]) * (1 / 3)
    a[IN] = (b[LO] + b[IN] + b[HI]) * (1 / 3)


def jacobi_1d(n: Sizes, a: Array, b: Array) -> Arrays:
    for _ in range(n[1]):
        jacobi_step(a, b)
    return [a]


def diffused(f: Array) -> Array:
    c = f[IN, IN, IN]
    return (
        c
        + 0.125 * (f[HI, IN, IN] - 2 * c + f[LO, IN, IN])
        + 0.125 * (f[IN, HI, IN] - 2 * c + f[IN, LO, IN])
        + 0.125 * (f[IN, IN, HI] - 2 * c + f[IN, IN, LO])
    )


@body
def heat_step(a: Array, b: Array) -> None:
    b[IN, IN, IN] = diffused(a)
    a[IN, IN, IN] = diffused(b)


def heat_3d(n: Sizes, a: Array, b: Array) -> Arrays:
    for _ in range(n[1]):
        heat_step(a, b)
    return [a]


@body
def fdtd_step(ex: Array, ey: Array, hz: Array, source: Array) -> None:
    ey[0] = source
    ey[TAIL] -= 0.5 * (hz[TAIL] - hz[HEAD])
    ex[:, TAIL] -= 0.5 * (hz[:, TAIL] - hz[:, HEAD])
    hz[HEAD, HEAD] -= 0.7 * (ex[HEAD, TAIL] - ex[HEAD, HEAD] + ey[TAIL, HEAD] - ey[HEAD, HEAD])


def fdtd_2d(n: Sizes, ex: Array, ey: Array, hz: Array, source: Array) -> Arrays:
    for t in range(n[2]):
        fdtd_step(ex, ey, hz, source[t])
    return [ex, ey, hz]


def limited(flux: Array, slope: Array) -> Array:
    return xp.where(flux * slope > 0, 0.0, flux)


@body
def hdiff(n: Sizes, f: Array, coeff: Array) -> Arrays:
    g = f[IN, IN]
    lap = 4 * g - (f[HI, IN] + f[LO, IN] + f[IN, HI] + f[IN, LO])
    fx = limited(lap[TAIL, IN] - lap[HEAD, IN], g[TAIL, IN] - g[HEAD, IN])
    fy = limited(lap[IN, TAIL] - lap[IN, HEAD], g[IN, TAIL] - g[IN, HEAD])
    return [g[IN, IN] - coeff * (fx[TAIL] - fx[HEAD] + fy[:, TAIL] - fy[:, HEAD])]


PROGRAMS = {
    "jacobi_1d": Program(
        jacobi_1d, (200, 10), (34000, 400), (34000, 400), lambda n: noises(2, n[:1]), compiles=True
    ),
    "heat_3d": Program(
        heat_3d, (12, 3), (70, 50), (120, 100), lambda n: noises(2, n[:1] * 3), compiles=True
    ),
    "fdtd_2d": Program(
        fdtd_2d,
        (20, 30, 5),
        (400, 450, 150),
        (1000, 1200, 200),
        lambda n: [*noises(3, n[:2]), noise(n[2:], 4)],
        compiles=True,
    ),
    "hdiff": Program(
        hdiff,
        (12, 10, 8),
        (128, 128, 160),
        (384, 384, 160),
        lambda n: [noise((n[0] + 4, n[1] + 4, n[2]), 1), noise(n, 2)],
        compiles=True,
    ),
}
