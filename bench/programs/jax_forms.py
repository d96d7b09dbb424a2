"""JAX's forms of the programs, with its loop constructs.

A program that is not here is jitted as it stands. Slices whose lengths vary become masks.
"""

import math
from typing import Any

from jax import lax

from .common import HEAD, HI, IN, LO, TAIL, Array, Function, Sizes, xp
from .flows import Box, Channel
from .others import (
    CX,
    CY,
    collided,
    gravity,
    lattice,
    nbody_step,
    prolonged,
    residual,
    restricted,
    rk4_step,
    smoothed,
)
from .stencils import diffused
from .sweeps import A0, A1, A2, A3, B1, B2, RATE, adi_column, vadv_level

State = Any  # An array, or nested sequences of arrays.


def repeat(count: int, step: Function, state: State) -> State:
    return lax.fori_loop(0, count, lambda _, s: step(s), state)


def jacobi_1d(n: Sizes, a: Array, b: Array) -> State:
    def step(s: State) -> State:
        a, b = s
        b = b.at[IN].set((a[LO] + a[IN] + a[HI]) * (1 / 3))
        return a.at[IN].set((b[LO] + b[IN] + b[HI]) * (1 / 3)), b

    return repeat(n[1], step, (a, b))[:1]


def heat_3d(n: Sizes, a: Array, b: Array) -> State:
    def step(s: State) -> State:
        b = s[1].at[IN, IN, IN].set(diffused(s[0]))
        return s[0].at[IN, IN, IN].set(diffused(b)), b

    return repeat(n[1], step, (a, b))[:1]


def fdtd_2d(n: Sizes, ex: Array, ey: Array, hz: Array, source: Array) -> State:
    def step(t: int, s: State) -> State:
        ex, ey, hz = s
        ey = ey.at[0].set(source[t])
        ey = ey.at[TAIL].set(ey[TAIL] - 0.5 * (hz[TAIL] - hz[HEAD]))
        ex = ex.at[:, TAIL].set(ex[:, TAIL] - 0.5 * (hz[:, TAIL] - hz[:, HEAD]))
        curl = ex[HEAD, TAIL] - ex[HEAD, HEAD] + ey[TAIL, HEAD] - ey[HEAD, HEAD]
        return ex, ey, hz.at[HEAD, HEAD].set(hz[HEAD, HEAD] - 0.7 * curl)

    return lax.fori_loop(0, n[2], step, (ex, ey, hz))


def vadv(n: Sizes, out: Array, u: Array, w: Array, pos: Array, tend: Array) -> State:
    def forward(k: int, s: State, first: bool = False, last: bool = False) -> State:
        c, d = vadv_level(k, first, last, s[0], s[1], out, u, w, pos, tend)
        return s[0].at[:, :, k].set(c), s[1].at[:, :, k].set(d)

    def back(i: int, s: State) -> State:
        k = n[2] - 1 - i
        solved = d[:, :, k] - c[:, :, k] * s[0]
        return solved, s[1].at[:, :, k].set(RATE * (solved - pos[:, :, k]))

    s = forward(0, (xp.zeros_like(u), xp.zeros_like(u)), first=True)
    c, d = forward(n[2] - 1, lax.fori_loop(1, n[2] - 1, forward, s), last=True)
    return lax.fori_loop(0, n[2], back, (xp.zeros(n[:2]), out))[1:]


def adi(n: Sizes, u: Array) -> State:
    def half(f: Array, to: Array) -> Array:
        def forward(j: int, s: State) -> State:
            p, q = adi_column(j, f, *s)
            return s[0].at[IN, j].set(p), s[1].at[IN, j].set(q)

        def back(i: int, to: Array) -> State:
            j = n[0] - 1 - i
            return to.at[j, IN].set(p[IN, j] * to[j + 1, IN] + q[IN, j])

        p, q = lax.fori_loop(1, n[0] - 1, forward, (xp.zeros_like(f), xp.ones_like(f)))
        return lax.fori_loop(1, n[0] - 1, back, to.at[0, IN].set(1.0).at[-1, IN].set(1.0))

    def step(s: State) -> State:
        v = half(*s)
        return half(v.T, s[0].T).T, v

    return repeat(n[1], step, (u, u))[:1]


def deriche(n: Sizes, image: Array) -> State:
    def filtered(x: Array) -> Array:
        def down(s: State, row: Array) -> State:
            y = A0 * row + A1 * s[0] + B1 * s[1] + B2 * s[2]
            return (row, y, s[1]), y

        def up(s: State, row: Array) -> State:
            y = A2 * s[0] + A3 * s[1] + B1 * s[2] + B2 * s[3]
            return (row, s[0], y, s[2]), y

        zero = xp.zeros_like(x[0])
        return lax.scan(down, (zero,) * 3, x)[1] + lax.scan(up, (zero,) * 4, x, reverse=True)[1]

    return [filtered(filtered(image.T).T)]


def cavity_flow(n: Sizes, u: Array, v: Array, p: Array) -> State:
    g = Box(n[0])

    def step(s: State) -> State:
        u, v, p = s
        b = g.source(u, v)

        def sweep(p: Array) -> Array:
            p = p.at[IN, IN].set(g.relaxed(p, b))
            p = p.at[:, -1].set(p[:, -2])
            p = p.at[0].set(p[1])
            return p.at[:, 0].set(p[:, 1]).at[-1].set(0.0)

        p = repeat(n[2], sweep, p)
        return (
            xp.pad(g.moved(u, u, v, g.ddx(p)), 1).at[-1].set(1.0),
            xp.pad(g.moved(v, u, v, g.ddy(p)), 1),
            p,
        )

    return repeat(n[1], step, (u, v, p))


def channel_flow(n: Sizes, u: Array, v: Array, p: Array) -> State:
    g, walls = Channel(n[0]), ((1, 1), (0, 0))

    def step(s: State) -> State:
        u0, v0, p, _ = s
        b = g.source(u0, v0)

        def sweep(p: Array) -> Array:
            p = p.at[IN].set(g.relaxed(p, b))
            return p.at[0].set(p[1]).at[-1].set(p[-2])

        p = repeat(n[2], sweep, p)
        u, v = (
            xp.pad(g.moved(u0, u0, v0, g.ddx(p) - 1), walls),
            xp.pad(g.moved(v0, u0, v0, g.ddy(p)), walls),
        )
        return u, v, p, (u.sum() - u0.sum()) / u.sum()

    return lax.while_loop(lambda s: s[3] > 1 / n[1], step, (u, v, p, 1.0))[:3]


def floyd_warshall(n: Sizes, d: Array) -> State:
    return [lax.fori_loop(0, n[0], lambda k, d: xp.minimum(d, d[:, k, None] + d[k]), d)]


def gramschmidt(n: Sizes, a: Array) -> State:
    def step(k: int, s: State) -> State:
        a, q, r = s
        length = xp.sqrt(a[:, k] @ a[:, k])
        column = a[:, k] / length
        row = xp.where(xp.arange(n[1]) > k, column @ a, 0.0)
        return a - xp.outer(column, row), q.at[:, k].set(column), r.at[k].set(row.at[k].set(length))

    return lax.fori_loop(0, n[1], step, (a, xp.zeros_like(a), xp.zeros((n[1], n[1]))))[1:]


def cholesky(n: Sizes, a: Array) -> State:
    def step(j: int, a: Array) -> State:
        column = a[:, j] - a @ xp.where(xp.arange(n[0]) < j, a[j], 0.0)
        return a.at[:, j].set(column / xp.sqrt(column[j]))

    return [xp.tril(lax.fori_loop(0, n[0], step, a))]


def trisolv(n: Sizes, lower: Array, b: Array) -> State:
    # What is not solved yet is zero, so whole rows will do.
    return [
        lax.fori_loop(
            0, n[0], lambda i, y: y.at[i].set((b[i] - lower[i] @ y) / lower[i, i]), xp.zeros_like(b)
        )
    ]


def durbin(n: Sizes, r: Array) -> State:
    def step(k: int, s: State) -> State:
        y, reflection, error = s
        flipped = xp.roll(y[::-1], k)  # Zero from k on.
        error = error * (1 - reflection * reflection)
        reflection = -(r[k] + r @ flipped) / error
        return (y + reflection * flipped).at[k].set(reflection), reflection, error

    return lax.fori_loop(1, n[0], step, (xp.zeros_like(r).at[0].set(-r[0]), -r[0], 1.0))[:1]


def correlation(n: Sizes, data: Array) -> State:
    spread, index = xp.std(data, 0), xp.arange(n[1])
    data = (data - data.mean(0)) / (math.sqrt(n[0]) * xp.where(spread <= 0.1, 1.0, spread))

    def row(i: int, c: Array) -> Array:
        values = data[:, i] @ data
        return (
            c.at[i]
            .set(xp.where(index > i, values, c[i]))
            .at[:, i]
            .set(xp.where(index > i, values, c[:, i]))
        )

    return [lax.fori_loop(0, n[1] - 1, row, xp.eye(n[1]))]


def azimint_naive(n: Sizes, data: Array, radius: Array) -> State:
    width = radius.max() / n[1]
    return [
        lax.map(
            lambda i: data.mean(where=(radius >= width * i) & (radius < width * (i + 1))),
            xp.arange(n[1]),
        )
    ]


def mandelbrot(n: Sizes, x: Array, y: Array) -> State:
    def step(i: int, s: State) -> State:
        alive = abs(s[0]) < 2
        return xp.where(alive, s[0] ** 2 + c, s[0]), xp.where(alive, i, s[1])

    c = x + 1j * y[:, None]
    return lax.fori_loop(0, n[1], step, (xp.zeros_like(c), xp.zeros(c.shape, xp.int64)))[1:]


def mandelbrot_shrink(n: Sizes, x: Array, y: Array) -> State:
    # Nothing can shrink under jit.
    def step(i: int, s: State) -> State:
        z = xp.where(s[1] == 0, s[0] * s[0] + c, s[0])
        return z, xp.where((s[1] == 0) & (abs(z) > 2), i + 1, s[1])

    c = x + 1j * y[:, None]
    return lax.fori_loop(0, n[1], step, (xp.zeros_like(c), xp.zeros(c.shape, xp.int64)))[1:]


def nbody(n: Sizes, pos: Array, vel: Array, mass: Array) -> State:
    def step(s: State, _: None) -> State:
        s = nbody_step(*s, mass)
        return s[:3], s[3:]

    state, energies = lax.scan(step, (pos, vel, gravity(pos, mass)), length=n[1])
    return [state[0], *energies]


def go_fast(n: Sizes, a: Array) -> State:
    return [a + lax.fori_loop(0, n[0], lambda i, total: total + xp.tanh(a[i, i]), 0.0)]


def conv2d(n: Sizes, images: Array, weights: Array, bias: Array) -> State:
    k, side = n[2], n[1] - n[2] + 1

    def pixel(at: int, out: Array) -> Array:
        i, j = at // side, at % side
        patch = lax.dynamic_slice(images, (0, i, j, 0), (n[0], k, k, 3))
        return out.at[:, i, j].set((patch[..., None] * weights).sum((1, 2, 3)))

    return [
        lax.fori_loop(0, side * side, pixel, xp.zeros((n[0], side, side, n[3]), xp.float32)) + bias
    ]


def lbm(n: Sizes, start: Array, solid: Array) -> State:
    def step(f: Array) -> State:
        after = collided(f, solid, *tables)
        return xp.stack([xp.roll(after[i], (CY[i], CX[i]), (0, 1)) for i in range(9)])

    tables = lattice()
    return [repeat(n[2], step, tables[0] * start)]


def multigrid(n: Sizes, f: Array) -> State:
    def smooth(u: Array, f: Array, h2: float) -> Array:
        for _ in range(2):
            u = u.at[IN, IN].set(smoothed(u, f, h2))
        return u

    def cycle(u: Array, f: Array, h2: float) -> Array:
        u = smooth(u, f, h2)
        if len(u) <= 3:
            return u
        coarse = xp.pad(restricted(xp.pad(residual(u, f, h2), 1)), 1)
        for place, change in prolonged(cycle(xp.zeros_like(coarse), coarse, 4 * h2)):
            u = u.at[place].add(change)
        return smooth(u, f, h2)

    return [repeat(n[1], lambda u: cycle(u, f, 1 / (n[0] - 1) / (n[0] - 1)), xp.zeros_like(f))]


def rk4(n: Sizes, s: Array, forcing: Array) -> State:
    return [repeat(n[1], lambda s: rk4_step(s, forcing), s)]
