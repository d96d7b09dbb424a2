"""Times the gradients of ingot-gradients in JAX, with the same data and the same JSON lines."""

import argparse
import json
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

STEPS = 100
Fields = tuple[Any, ...]
Step = Callable[[Fields, Any, Any], Fields]
IN = (slice(1, -1), slice(1, -1))


def laplacian(u: Any) -> Any:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[IN]


def wave(fields: Fields, medium: Any, turn: Any) -> Fields:
    old, u = fields
    new = old.at[IN].set(2 * u[IN] - old[IN] + medium[IN] * laplacian(u))
    return u, new.at[8, 8].add(jnp.sin(0.3 * turn).astype(u.dtype))


def heat(fields: Fields, medium: Any, _turn: Any) -> Fields:
    (u,) = fields
    return (u.at[IN].set(u[IN] + medium[IN] * laplacian(u)),)


def reaction(fields: Fields, medium: Any, _turn: Any) -> Fields:
    (u,) = fields
    around = jnp.roll(u, 1, 0) + jnp.roll(u, -1, 0) + jnp.roll(u, 1, 1) + jnp.roll(u, -1, 1)
    return (u + medium * (around - 4 * u) + 0.05 * u * (1 - u * u),)


SIMULATIONS: dict[str, tuple[Step, str, tuple[int, int], int]] = {
    "wave": (wave, "float32", (4096, 4096), 2),
    "wave_odd": (wave, "float64", (3001, 5003), 2),
    "heat": (heat, "float32", (5000, 4000), 1),
    "reaction": (reaction, "float32", (4096, 4096), 1),
}


def measure(name: str, divisor: int) -> dict[str, Any]:
    step, dtype, (rows, columns), count = SIMULATIONS[name]

    def ripples(frequency: float) -> Any:
        across = jnp.cos(frequency * jnp.arange(columns // divisor))
        return (jnp.sin(0.37 * jnp.arange(rows // divisor))[:, None] * across).astype(dtype)

    def misfit(medium: Any, start: Any) -> Any:
        def body(fields: Fields, turn: Any) -> tuple[Fields, Any]:
            fields = step(fields, medium, turn)
            return fields, fields[-1][4]

        fields, traces = jax.lax.scan(body, (start,) * count, jnp.arange(STEPS))
        return jnp.sum(traces**2) + jnp.sum(fields[-1] ** 2)

    gradient_of = jax.jit(jax.grad(misfit))
    arguments = 0.15 + 0.05 * ripples(0.23), ripples(0.11)
    times = []
    for _ in range(4):
        began = time.perf_counter()
        gradient = gradient_of(*arguments).block_until_ready()
        times.append(time.perf_counter() - began)
    check = float(jnp.mean(jnp.abs(gradient.astype("float64"))))
    return {"name": name, "peer": "jax", "ms": 1e3 * min(times[1:]), "check": check}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SIMULATIONS))
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    for name in options.names:
        print(json.dumps(measure(name, 100 if options.small else 1)), flush=True)


if __name__ == "__main__":
    main()
