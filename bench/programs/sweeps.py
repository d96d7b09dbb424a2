"""Recurrences along an axis."""

from .common import HEAD, HI, IN, LO, TAIL, Array, Arrays, Program, Sizes, noise, noises, xp

RATE = 3.0


def vadv_level(
    k: int,
    first: bool,
    last: bool,
    c: Array,
    d: Array,
    out: Array,
    u: Array,
    w: Array,
    pos: Array,
    tend: Array,
) -> Arrays:
    pivot, above = RATE, 0.0
    rhs = RATE * pos[:, :, k] + tend[:, :, k] + out[:, :, k]
    if not first:
        below = -0.125 * (w[TAIL, :, k] + w[HEAD, :, k])
        rhs = rhs - below * (u[:, :, k - 1] - u[:, :, k] + d[:, :, k - 1])
        pivot = pivot - below * (1 + c[:, :, k - 1])
    if not last:
        above = 0.125 * (w[TAIL, :, k + 1] + w[HEAD, :, k + 1])
        rhs = rhs - above * (u[:, :, k + 1] - u[:, :, k])
        pivot = pivot - above
    return (0.0 if last else above / pivot), rhs / pivot


def vadv(n: Sizes, out: Array, u: Array, w: Array, pos: Array, tend: Array) -> Arrays:
    c, d = xp.zeros_like(u), xp.zeros_like(u)
    for k in range(n[2]):
        c[:, :, k], d[:, :, k] = vadv_level(k, k == 0, k == n[2] - 1, c, d, out, u, w, pos, tend)
    solved = xp.zeros((n[0], n[1]))
    for k in reversed(range(n[2])):
        solved = d[:, :, k] - c[:, :, k] * solved
        out[:, :, k] = RATE * (solved - pos[:, :, k])
    return [out]


def adi_column(j: int, f: Array, p: Array, q: Array, r: float = 0.8) -> Arrays:
    pivot = 1 + 2 * r - r * p[IN, j - 1]
    return r / pivot, (r * (f[j, LO] + f[j, HI] + q[IN, j - 1]) + (1 - 2 * r) * f[j, IN]) / pivot


def adi_half(f: Array, to: Array, p: Array, q: Array) -> None:
    n = f.shape[0]
    to[0, IN] = to[-1, IN] = q[IN, 0] = 1.0
    p[IN, 0] = 0.0
    for j in range(1, n - 1):
        p[IN, j], q[IN, j] = adi_column(j, f, p, q)
    for j in range(n - 2, 0, -1):
        to[j, IN] = p[IN, j] * to[j + 1, IN] + q[IN, j]


def adi(n: Sizes, u: Array) -> Arrays:
    v, p, q = xp.copy(u), xp.zeros_like(u), xp.zeros_like(u)
    for _ in range(n[1]):
        adi_half(u, v, p, q)
        adi_half(v.T, u.T, p, q)
    return [u]


A0, A1, A2, A3, B1, B2 = 0.11, -0.06, 0.1, -0.07, 0.84, -0.6


def recursive_filter(x: Array, down: Array, up: Array) -> None:
    n = x.shape[0]
    down[0] = A0 * x[0]
    down[1] = A0 * x[1] + A1 * x[0] + B1 * down[0]
    for i in range(2, n):
        down[i] = A0 * x[i] + A1 * x[i - 1] + B1 * down[i - 1] + B2 * down[i - 2]
    up[-1] = 0.0
    up[-2] = A2 * x[-1]
    for i in range(n - 3, -1, -1):
        up[i] = A2 * x[i + 1] + A3 * x[i + 2] + B1 * up[i + 1] + B2 * up[i + 2]


def deriche(n: Sizes, image: Array) -> Arrays:
    down, up = xp.empty_like(image), xp.empty_like(image)
    recursive_filter(image.T, down.T, up.T)
    recursive_filter(down + up, down, up)
    return [down + up]


PROGRAMS = {
    "vadv": Program(
        vadv,
        (12, 10, 6),
        (96, 96, 160),
        (256, 256, 160),
        lambda n: [noise((n[0] + (seed == 3), *n[1:]), seed) for seed in range(1, 6)],
    ),
    "adi": Program(adi, (10, 2), (200, 3), (200, 3), lambda n: noises(1, n[:1] * 2)),
    "deriche": Program(deriche, (12, 10), (800, 600), (800, 600), lambda n: noises(1, n)),
}
