"""Factorisations, solvers and products."""

from .common import Array, Arrays, Program, Sizes, body, cast, noise, xp


@body
def floyd_step(d: Array, to_k: Array, from_k: Array) -> Array:
    return xp.minimum(d, to_k + from_k)


def floyd_warshall(n: Sizes, d: Array) -> Arrays:
    for k in range(n[0]):
        d = floyd_step(d, d[:, k, None], d[k])
    return [d]


def gramschmidt(n: Sizes, a: Array) -> Arrays:
    q, r = xp.zeros_like(a), xp.zeros((n[1], n[1]))
    for k in range(n[1]):
        r[k, k] = xp.sqrt(xp.dot(a[:, k], a[:, k]))
        q[:, k] = a[:, k] / r[k, k]
        r[k, k + 1 :] = q[:, k] @ a[:, k + 1 :]
        a[:, k + 1 :] -= xp.outer(q[:, k], r[k, k + 1 :])
    return [q, r]


def cholesky(n: Sizes, a: Array) -> Arrays:
    for j in range(n[0]):
        a[j, j] = xp.sqrt(a[j, j] - xp.dot(a[j, :j], a[j, :j]))
        a[j + 1 :, j] = (a[j + 1 :, j] - a[j + 1 :, :j] @ a[j, :j]) / a[j, j]
    return [xp.tril(a)]


def trisolv(n: Sizes, lower: Array, b: Array) -> Arrays:
    y = xp.zeros_like(b)
    for i in range(n[0]):
        y[i] = (b[i] - xp.dot(lower[i, :i], y[:i])) / lower[i, i]
    return [y]


def durbin(n: Sizes, r: Array) -> Arrays:
    y, reflection, error = xp.zeros_like(r), -r[0], 1.0
    y[0] = reflection
    for k in range(1, n[0]):
        error = error * (1 - reflection * reflection)
        reflection = -(r[k] + xp.dot(xp.flip(r[:k], (0,)), y[:k])) / error
        y[:k] += reflection * xp.flip(y[:k], (0,))
        y[k] = reflection
    return [y]


@body
def gemver(n: Sizes, a: Array, v: Array) -> Arrays:
    a += xp.outer(v[0], v[1]) + xp.outer(v[2], v[3])
    x = 1.2 * (v[4] @ a) + v[5]
    return [a, x, 1.5 * (a @ x)]


@body
def atax(n: Sizes, a: Array, x: Array) -> Arrays:
    return [(a @ x) @ a]


def dominant(n: int) -> Array:
    a = noise((n, n), 1)
    return a + a.T + 2 * n * xp.eye(n)


PROGRAMS = {
    "floyd_warshall": Program(
        floyd_warshall,
        (20,),
        (400,),
        (850,),
        lambda n: [cast(1000 * noise(n * 2, 1) + 1, xp.int32)],
        compiles=True,
    ),
    "gramschmidt": Program(
        gramschmidt,
        (14, 8),
        (240, 200),
        (600, 500),
        lambda n: [noise(n, 1) + 4 * xp.eye(n[0])[:, : n[1]]],
    ),
    "cholesky": Program(cholesky, (10,), (400,), (900,), lambda n: [dominant(n[0])]),
    "trisolv": Program(trisolv, (12,), (1000,), (2000,), lambda n: [dominant(n[0]), noise(n, 2)]),
    "durbin": Program(
        durbin, (12,), (1000,), (1000,), lambda n: [0.5 / (1 + xp.arange(n[0], dtype=xp.float64))]
    ),
    "gemver": Program(
        gemver,
        (50,),
        (2000,),
        (10000,),
        lambda n: [noise(n * 2, 1), noise((6, n[0]), 2)],
        compiles=True,
    ),
    "atax": Program(
        atax,
        (40, 50),
        (2000, 2500),
        (18000, 22000),
        lambda n: [noise(n, 1), noise(n[1:], 2)],
        compiles=True,
    ),
}
