"""Fractals, particles, transforms and other programs that have no family."""

import math
from collections.abc import Iterator

from .common import (
    HEAD,
    HI,
    IN,
    LO,
    TAIL,
    Array,
    Arrays,
    Program,
    Sizes,
    body,
    cast,
    noise,
    noises,
    xp,
)


def mandelbrot(n: Sizes, x: Array, y: Array) -> Arrays:
    c = x + 1j * y[:, None]
    z, count = xp.zeros_like(c), xp.zeros(c.shape, dtype=xp.int64)
    for i in range(n[1]):
        alive = abs(z) < 2
        count[alive] = i
        z[alive] = z[alive] ** 2 + c[alive]
    return [count]


def mandelbrot_shrink(n: Sizes, x: Array, y: Array) -> Arrays:
    c = (x + 1j * y[:, None]).ravel()
    z, place, count = xp.zeros_like(c), xp.arange(len(c)), xp.zeros(len(c), dtype=xp.int64)
    for i in range(n[1]):
        z = z * z + c
        gone = abs(z) > 2
        stays = ~gone
        count[place[gone]] = i + 1
        z, c, place = z[stays], c[stays], place[stays]
    return [count]


def gravity(pos: Array, mass: Array) -> Array:
    dx, dy, dz = (pos[:, i] - pos[:, i, None] for i in range(3))
    pull = (dx * dx + dy * dy + dz * dz + 0.01) ** -1.5
    return xp.stack([(dx * pull) @ mass, (dy * pull) @ mass, (dz * pull) @ mass], 1)


@body
def nbody_step(pos: Array, vel: Array, acc: Array, mass: Array, dt: float = 0.002) -> Arrays:
    vel += dt / 2 * acc
    pos += dt * vel
    acc = gravity(pos, mass)
    vel += dt / 2 * acc
    r = xp.sqrt(((pos - pos[:, None]) ** 2).sum(2))
    inverse = xp.where(r > 0, 1 / r, 0.0)
    return (
        pos,
        vel,
        acc,
        0.5 * (mass[:, None] * vel * vel).sum(),
        -xp.triu(xp.outer(mass, mass) * inverse, 1).sum(),
    )


def nbody(n: Sizes, pos: Array, vel: Array, mass: Array) -> Arrays:
    kinetic, potential, acc = xp.zeros(n[1]), xp.zeros(n[1]), gravity(pos, mass)
    for t in range(n[1]):
        pos, vel, acc, kinetic[t], potential[t] = nbody_step(pos, vel, acc, mass)
    return [pos, kinetic, potential]


def stockham_fft(n: Sizes, re: Array, im: Array) -> Arrays:
    radix, turn = n[0], -2j * math.pi
    digit = xp.arange(radix, dtype=xp.float64)
    butterfly = xp.exp(turn / radix * xp.outer(digit, digit))
    y = re + 1j * im
    for done in (radix**stage for stage in range(n[1])):
        twiddle = xp.exp(turn / (done * radix) * xp.outer(digit, xp.arange(done, dtype=xp.float64)))
        parts = y.reshape(done, radix, -1).swapaxes(0, 1) * twiddle[:, :, None]
        y = (butterfly @ parts.reshape(radix, -1)).ravel()
    return [y.real, y.imag]


@body
def arc_distance(n: Sizes, lat0: Array, lon0: Array, lat1: Array, lon1: Array) -> Arrays:
    s = (
        xp.sin((lat1 - lat0) / 2) ** 2
        + xp.cos(lat0) * xp.cos(lat1) * xp.sin((lon1 - lon0) / 2) ** 2
    )
    return [2 * xp.arctan2(xp.sqrt(s), xp.sqrt(1 - s))]


def go_fast(n: Sizes, a: Array) -> Arrays:
    total = 0.0
    for i in range(n[0]):
        total = total + xp.tanh(a[i, i])
    return [a + total]


def conv2d(n: Sizes, images: Array, weights: Array, bias: Array) -> Arrays:
    k, side = n[2], n[1] - n[2] + 1
    out = xp.empty((n[0], side, side, n[3]), dtype=xp.float32)
    for i in range(side):
        for j in range(side):
            out[:, i, j] = (images[:, i : i + k, j : j + k, :, None] * weights).sum((1, 2, 3))
    return [out + bias]


CX, CY = (0, 1, 0, -1, 0, 1, -1, -1, 1), (0, 0, 1, 0, -1, 1, 1, -1, -1)


def lattice() -> Arrays:
    w, ex, ey = (
        xp.asarray(v, dtype=xp.float64).reshape(9, 1, 1)
        for v in ((16, 4, 4, 4, 4, 1, 1, 1, 1), CX, CY)
    )
    return w / 36, ex, ey, xp.asarray((0, 3, 4, 1, 2, 7, 8, 5, 6))


def collided(f: Array, solid: Array, w: Array, ex: Array, ey: Array, opposite: Array) -> Array:
    rho = f.sum(0)
    ux, uy = (f * ex).sum(0) / rho, (f * ey).sum(0) / rho
    along = 3 * (ex * ux + ey * uy)
    rest = w * rho * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy))
    return xp.where(solid, f[opposite], f + 1.2 * (rest - f))


@body
def lbm_step(f: Array, solid: Array, tables: Arrays) -> None:
    after = collided(f, solid, *tables)
    for i in range(9):
        f[i] = xp.roll(after[i], (CY[i], CX[i]), (0, 1))


def lbm(n: Sizes, start: Array, solid: Array) -> Arrays:
    tables = lattice()
    f = tables[0] * start
    for _ in range(n[2]):
        lbm_step(f, solid, tables)
    return [f]


def smoothed(u: Array, f: Array, h2: float) -> Array:
    return 0.2 * (u[IN, IN] + u[HI, IN] + u[LO, IN] + u[IN, HI] + u[IN, LO] + h2 * f[IN, IN])


def residual(u: Array, f: Array, h2: float) -> Array:
    return f[IN, IN] + (u[HI, IN] + u[LO, IN] + u[IN, HI] + u[IN, LO] - 4 * u[IN, IN]) / h2


def restricted(r: Array) -> Array:
    mid, low, high = slice(2, -2, 2), slice(1, -3, 2), slice(3, -1, 2)
    return (
        r[mid, mid] / 4
        + (r[low, mid] + r[high, mid] + r[mid, low] + r[mid, high]) / 8
        + (r[low, low] + r[low, high] + r[high, low] + r[high, high]) / 16
    )


def prolonged(e: Array) -> Iterator[tuple[tuple[slice, slice], Array]]:
    even, odd = slice(None, None, 2), slice(1, None, 2)
    yield (even, even), e
    yield (odd, even), (e[HEAD] + e[TAIL]) / 2
    yield (even, odd), (e[:, HEAD] + e[:, TAIL]) / 2
    yield (odd, odd), (e[HEAD, HEAD] + e[HEAD, TAIL] + e[TAIL, HEAD] + e[TAIL, TAIL]) / 4


@body
def smooth(u: Array, f: Array, h2: float) -> None:
    for _ in range(2):
        u[IN, IN] = smoothed(u, f, h2)


def v_cycle(u: Array, f: Array, h2: float) -> None:
    smooth(u, f, h2)
    m = len(u) // 2 + 1
    if len(u) <= 3:
        return
    r, coarse, e = xp.zeros_like(u), xp.zeros((m, m)), xp.zeros((m, m))
    r[IN, IN] = residual(u, f, h2)
    coarse[IN, IN] = restricted(r)
    v_cycle(e, coarse, 4 * h2)
    for place, change in prolonged(e):
        u[place] += change
    smooth(u, f, h2)


def multigrid(n: Sizes, f: Array) -> Arrays:
    u = xp.zeros_like(f)
    for _ in range(n[1]):
        v_cycle(u, f, 1 / (n[0] - 1) / (n[0] - 1))
    return [u]


@body
def rk4_step(s: Array, forcing: Array, dt: float = 0.005) -> Array:
    def slope(s: Array) -> Array:
        return xp.stack(
            [10 * (s[1] - s[0]), s[0] * (forcing - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]]
        )

    k1 = slope(s)
    k2 = slope(s + dt / 2 * k1)
    k3 = slope(s + dt / 2 * k2)
    k4 = slope(s + dt * k3)
    return s + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def rk4(n: Sizes, s: Array, forcing: Array) -> Arrays:
    for _ in range(n[1]):
        s = rk4_step(s, forcing)
    return [s]


def plane(n: Sizes) -> Arrays:
    # Exact, so that FMA changes nothing.
    t = cast(xp.arange(n[0], dtype=xp.int64) * 65536 // n[0], xp.float64) * 2.0**-16
    return [3 * t - 2.25, 2.5 * t - 1.25]


PROGRAMS = {
    "mandelbrot": Program(mandelbrot, (32, 12), (300, 100), (1000, 200), plane),
    "mandelbrot_shrink": Program(mandelbrot_shrink, (32, 12), (400, 100), (1000, 100), plane),
    "nbody": Program(
        nbody,
        (40, 4),
        (200, 100),
        (1000, 100),
        lambda n: [noise((n[0], 3), 1), noise((n[0], 3), 2) - 0.5, (0.5 + noise(n[:1], 3)) / n[0]],
        compiles=True,
    ),
    "stockham_fft": Program(
        stockham_fft, (2, 6), (2, 17), (2, 21), lambda n: noises(2, (n[0] ** n[1],))
    ),
    "arc_distance": Program(
        arc_distance, (1000,), (1000000,), (20000000,), lambda n: noises(4, n), compiles=True
    ),
    "go_fast": Program(go_fast, (20,), (2000,), (8000,), lambda n: noises(1, n * 2)),
    "conv2d": Program(
        conv2d,
        (2, 8, 4, 4),
        (8, 40, 10, 8),
        (8, 64, 10, 8),
        lambda n: [
            cast(noise(shape, seed + 1), xp.float32)
            for seed, shape in enumerate([(n[0], n[1], n[1], 3), (n[2], n[2], 3, n[3]), n[3:]])
        ],
    ),
    "lbm": Program(
        lbm,
        (12, 16, 3),
        (128, 256, 50),
        (1024, 1024, 100),
        lambda n: [1 + 0.1 * noise((9, *n[:2]), 1), noise(n[:2], 2) < 0.05],
        compiles=True,
    ),
    "multigrid": Program(
        multigrid, (17, 2), (513, 5), (2049, 10), lambda n: noises(1, n[:1] * 2), compiles=True
    ),
    "rk4": Program(
        rk4,
        (100, 3),
        (50000, 50),
        (1000000, 100),
        lambda n: [noise((3, n[0]), 1), 20 + 10 * noise(n[:1], 2)],
        compiles=True,
    ),
}
