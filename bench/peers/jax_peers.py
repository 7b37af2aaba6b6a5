"""The JAX peers. Each is one jitted function, with its parameters as constants."""

import importlib
import os

from server import serve


def row_updates(matrix):
    from jax import lax

    def update(k, a):
        return a.at[k].set(a[k] + 0.5 * a[k - 1])

    return (lax.fori_loop(1, len(matrix), update, matrix),)


def counted_trips(start, trips):
    from jax import lax, numpy

    def blur(_, grid):
        p = numpy.pad(grid, 1, mode="edge")
        return 0.2 * (grid + p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:])

    return (lax.fori_loop(0, int(trips), blur, start),)


def tested_trips(start, decay, limit):
    from jax import lax

    return (lax.while_loop(lambda x: x.max() > limit, lambda x: decay * x, start),)


def min_plus(a, b):
    return ((a[:, :, None] + b[None]).min(1),)


# For each workload: the target on each device, and a function from inputs and parameters to a tuple
# of outputs.
PEERS = {
    "row-updates": ({"cuda": 1.2, "cpu": 1.0}, row_updates),
    "counted-trips": ({"cuda": 5.0}, counted_trips),
    "tested-trips": ({"cuda": 3.0}, tested_trips),
    "min-plus": ({"cuda": 4.0}, min_plus),
}


class Jax:
    module = "jax"
    name = "JAX"
    fast_math = False

    @staticmethod
    def targets(device):
        return {workload: targets.get(device, 0) for workload, (targets, _) in PEERS.items()}

    def __init__(self, device):
        os.environ["JAX_PLATFORMS"] = device
        # By default JAX takes most of the GPU's memory, which Weft needs too.
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        self.jax = importlib.import_module("jax")
        self.numpy = importlib.import_module("numpy")

    def upload(self, data, dtype, extents):
        return self.jax.device_put(self.numpy.frombuffer(data, dtype).reshape(extents))

    def prepare(self, workload, inputs, parameters):
        function = self.jax.jit(lambda *arrays: PEERS[workload][1](*arrays, *parameters))
        return lambda: self.jax.block_until_ready(function(*inputs))

    def download(self, array):
        return self.numpy.asarray(array)


if __name__ == "__main__":
    serve(Jax)
