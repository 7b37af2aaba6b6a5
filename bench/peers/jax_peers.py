"""The JAX peers. Each is one jitted function, with its parameters as constants."""

import importlib
import os

from server import serve


def row_updates(matrix):
    from jax import lax

    def update(k, a):
        return a.at[k].set(a[k] + 0.5 * a[k - 1])

    return (lax.fori_loop(1, len(matrix), update, matrix),)


def blurred(grid):
    from jax import numpy

    p = numpy.pad(grid, 1, mode="edge")
    return 0.2 * (grid + p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:])


def counted_trips(start, trips):
    from jax import lax

    return (lax.fori_loop(0, int(trips), lambda _, grid: blurred(grid), start),)


def tested_trips(start, decay, limit):
    from jax import lax

    return (lax.while_loop(lambda x: x.max() > limit, lambda x: decay * x, start),)


def min_plus(a, b):
    return ((a[:, :, None] + b[None]).min(1),)


def with_gradient(f, *parameters):
    import jax

    value, gradient = jax.value_and_grad(lambda all_of_them: f(*all_of_them))(parameters)
    return (value, *gradient)


def grad_lse(x):
    import jax

    return with_gradient(jax.nn.logsumexp, x)


def grad_llsq(x, n):
    from jax import numpy

    def error(c):
        t = -1 + numpy.arange(int(n)) * 2 / (n - 1)
        fitted = (t[:, None] ** numpy.arange(len(c))) @ c
        return 0.5 * ((numpy.sign(t) - fitted) ** 2).sum()

    return with_gradient(error, x)


def grad_gmm(points, *parameters):
    import jax
    import numpy as host
    from jax import numpy

    n, d = points.shape
    columns, rows = host.triu_indices(d, 1)

    def likelihood(alpha, mu, q, l):
        factors = (numpy.exp(q)[:, :, None] * numpy.eye(d)).at[:, rows, columns].set(l)
        scaled = numpy.einsum("kij,knj->kni", factors, points - mu[:, None])
        beta = alpha + q.sum(1) - 0.5 * (scaled**2).sum(2).T
        lse = jax.nn.logsumexp
        return lse(beta, 1).sum() - n * lse(alpha) - 0.5 * (factors**2).sum()

    return with_gradient(likelihood, *parameters)


def grad_kmeans(points, centroids):
    import jax

    def cost(c):
        return ((points[:, None] - c) ** 2).sum(2).min(1).sum()

    slope, curvature = jax.jvp(jax.grad(cost), (centroids,), (jax.numpy.ones_like(centroids),))
    return (slope / curvature,)


def grad_stencil(start, steps):
    from jax import lax, numpy

    def loss(u):
        last = lax.fori_loop(0, int(steps), lambda _, v: numpy.tanh(blurred(v)), u)
        return (last * last).mean() * len(u)

    return with_gradient(loss, start)


def grad_pairs(points):
    def energy(x):
        return (1 / (((x[:, None] - x) ** 2).sum(2) + 0.01) ** 0.5).sum(1).mean()

    return with_gradient(energy, points)


def grad_perceptron(images, labels, *parameters):
    import jax

    def loss(w1, b1, w2, b2, w3, b3):
        scores = jax.nn.relu(jax.nn.relu(images @ w1 + b1) @ w2 + b2) @ w3 + b3
        chosen = jax.numpy.take_along_axis(scores, labels[:, None], 1)[:, 0]
        return (jax.nn.logsumexp(scores, 1) - chosen).mean()

    return with_gradient(loss, *parameters)


GRADIENT = {"cuda": 0.8, "cpu": 0.8}

# For each workload: the target on each device, and a function from inputs and parameters to a tuple
# of outputs.
PEERS = {
    "row-updates": ({"cuda": 1.2, "cpu": 1.0}, row_updates),
    "counted-trips": ({"cuda": 5.0}, counted_trips),
    "tested-trips": ({"cuda": 3.0}, tested_trips),
    "min-plus": ({"cuda": 4.0}, min_plus),
    "grad-lse": (GRADIENT, grad_lse),
    "grad-llsq": (GRADIENT, grad_llsq),
    "grad-gmm": (GRADIENT, grad_gmm),
    "grad-kmeans": (GRADIENT, grad_kmeans),
    "grad-stencil": (GRADIENT, grad_stencil),
    "grad-pairs": (GRADIENT, grad_pairs),
    "grad-perceptron": (GRADIENT, grad_perceptron),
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
        self.jax.config.update("jax_default_matmul_precision", "highest")  # No TF32.
        self.numpy = importlib.import_module("numpy")

    def upload(self, data, dtype, extents):
        return self.numpy.frombuffer(data, dtype).reshape(extents)

    def prepare(self, workload, inputs, parameters):
        self.jax.config.update("jax_enable_x64", any(each.dtype == "float64" for each in inputs))
        inputs = self.jax.device_put(inputs)
        function = self.jax.jit(lambda *arrays: PEERS[workload][1](*arrays, *parameters))
        return lambda: self.jax.block_until_ready(function(*inputs))

    def download(self, array):
        return self.numpy.asarray(array)


if __name__ == "__main__":
    serve(Jax)
