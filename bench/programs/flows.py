"""Incompressible flow. Axis 0 is y."""

from .common import HI, IN, LO, Array, Arrays, Program, Sizes, body, noises, xp

VISCOSITY = 0.1


class Box:
    """Differences at the inner points of a grid with four walls."""

    def __init__(self, points: int) -> None:
        self.h = 2 / (points - 1)
        self.dt = 0.1 * self.h * self.h / VISCOSITY

    def centre(self, f: Array) -> Array:
        return f[IN, IN]

    def east(self, f: Array) -> Array:
        return f[IN, HI]

    def west(self, f: Array) -> Array:
        return f[IN, LO]

    def north(self, f: Array) -> Array:
        return f[HI, IN]

    def south(self, f: Array) -> Array:
        return f[LO, IN]

    def ddx(self, f: Array) -> Array:
        return (self.east(f) - self.west(f)) / (2 * self.h)

    def ddy(self, f: Array) -> Array:
        return (self.north(f) - self.south(f)) / (2 * self.h)

    def around(self, f: Array) -> Array:
        return self.east(f) + self.west(f) + self.north(f) + self.south(f)

    def relaxed(self, p: Array, b: Array) -> Array:
        return 0.25 * (self.around(p) - self.h * self.h * b)

    def source(self, u: Array, v: Array) -> Array:
        ux, uy, vx, vy = self.ddx(u), self.ddy(u), self.ddx(v), self.ddy(v)
        return (ux + vy) / self.dt - ux * ux - 2 * uy * vx - vy * vy

    def moved(self, f: Array, u: Array, v: Array, push: Array) -> Array:
        c, h, dt = self.centre(f), self.h, self.dt
        return (
            c
            - dt / h * (self.centre(u) * (c - self.west(f)) + self.centre(v) * (c - self.south(f)))
            - dt * push
            + VISCOSITY * dt / (h * h) * (self.around(f) - 4 * c)
        )


class Channel(Box):
    """The same, periodic in x."""

    def centre(self, f: Array) -> Array:
        return f[IN]

    def east(self, f: Array) -> Array:
        return xp.roll(f[IN], -1, 1)

    def west(self, f: Array) -> Array:
        return xp.roll(f[IN], 1, 1)

    def north(self, f: Array) -> Array:
        return f[HI]

    def south(self, f: Array) -> Array:
        return f[LO]


@body
def pressure_source(g: Box, u: Array, v: Array) -> Array:
    return g.source(u, v)


@body
def cavity_sweep(g: Box, p: Array, b: Array) -> None:
    p[IN, IN] = g.relaxed(xp.copy(p), b)
    p[:, -1] = p[:, -2]
    p[0] = p[1]
    p[:, 0] = p[:, 1]
    p[-1] = 0.0


@body
def cavity_move(g: Box, u: Array, v: Array, p: Array) -> None:
    u0, v0 = xp.copy(u), xp.copy(v)
    u[IN, IN] = g.moved(u0, u0, v0, g.ddx(p))
    v[IN, IN] = g.moved(v0, u0, v0, g.ddy(p))
    for f in (u, v):
        f[0] = f[-1] = f[:, 0] = f[:, -1] = 0.0
    u[-1] = 1.0


def cavity_flow(n: Sizes, u: Array, v: Array, p: Array) -> Arrays:
    g = Box(n[0])
    for _ in range(n[1]):
        b = pressure_source(g, u, v)
        for _ in range(n[2]):
            cavity_sweep(g, p, b)
        cavity_move(g, u, v, p)
    return [u, v, p]


@body
def channel_sweep(g: Box, p: Array, b: Array) -> None:
    p[IN] = g.relaxed(p, b)
    p[0] = p[1]
    p[-1] = p[-2]


@body
def channel_move(g: Box, u: Array, v: Array, p: Array) -> Array:
    u0, v0 = xp.copy(u), xp.copy(v)
    u[IN] = g.moved(u0, u0, v0, g.ddx(p) - 1)
    v[IN] = g.moved(v0, u0, v0, g.ddy(p))
    for f in (u, v):
        f[0] = f[-1] = 0.0
    return (u.sum() - u0.sum()) / u.sum()


def channel_flow(n: Sizes, u: Array, v: Array, p: Array) -> Arrays:
    g, change = Channel(n[0]), 1.0
    while change > 1 / n[1]:
        b = pressure_source(g, u, v)
        for _ in range(n[2]):
            channel_sweep(g, p, b)
        change = float(channel_move(g, u, v, p))
    return [u, v, p]


PROGRAMS = {
    "cavity_flow": Program(
        cavity_flow,
        (21, 3, 4),
        (201, 40, 20),
        (201, 40, 20),
        lambda n: noises(3, n[:1] * 2, 0),
        compiles=True,
    ),
    "channel_flow": Program(
        channel_flow,
        (21, 4, 4),
        (201, 30, 20),
        (201, 30, 20),
        lambda n: noises(3, n[:1] * 2, 1e-5),
        compiles=True,
    ),
}
