"""The torch.compile peers, which run only on the GPU."""

import importlib

from server import serve

DEVICE = "cuda"


def black_scholes(spot, strike, years, rate, volatility):
    def normal_cdf(x):
        return 0.5 + 0.5 * (x * 0.70710678).erf()

    spread = volatility * years.sqrt()
    d1 = ((spot / strike).log() + rate * years) / spread + 0.5 * spread
    discounted = strike * (-rate * years).exp()
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return call, call - spot + discounted


def stencil(grid):
    from torch.nn.functional import pad

    p = pad(grid[None], (1, 1, 1, 1), mode="replicate")[0]
    return (0.2 * (grid + p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]),)


def softmax(rows):
    return (rows.softmax(-1),)


def n_body(x, y, z, mass, softening):
    dx, dy, dz = (axis[None, :] - axis[:, None] for axis in (x, y, z))
    inverse = (dx * dx + dy * dy + dz * dz + softening).rsqrt()
    scale = mass * inverse * inverse * inverse
    return (dx * scale).sum(1), (dy * scale).sum(1), (dz * scale).sum(1)


def whole(function):
    return lambda compiled: compiled(function)


def gravity(compiled):
    @compiled
    def step(x, y, z, vx, vy, vz, mass, dt, softening):
        ax, ay, az = n_body(x, y, z, mass, softening)
        return x + dt * vx, y + dt * vy, z + dt * vz, vx + dt * ax, vy + dt * ay, vz + dt * az

    def simulate(*arguments):
        *state, mass, steps, dt, softening = arguments
        for _ in range(int(steps)):
            state = step(*state, mass, dt, softening)
        return *state, mass

    return simulate


def k_means(compiled):
    import torch

    @compiled
    def improve(points, centroids):
        # Both halves are matrix products, which is the fastest way in PyTorch.
        labels = (centroids.square().sum(1) - 2 * points @ centroids.T).argmin(1)
        members = (labels == torch.arange(len(centroids), device=DEVICE)[:, None]).float()
        counts = members.sum(1, keepdim=True)
        return torch.where(counts > 0, members @ points / counts, centroids)

    def cluster(images, k, rounds):
        points = images.float()
        centroids = points[: int(k)].clone()
        for _ in range(int(rounds)):
            centroids = improve(points, centroids)
        return (centroids,)

    return cluster


# For each workload: the target, and what makes, given torch.compile, a function from inputs and
# parameters to a tuple of outputs.
PEERS = {
    "black-scholes": (1.0, whole(black_scholes)),
    "stencil": (1.0, whole(stencil)),
    "softmax": (0.9, whole(softmax)),
    "n-body": (1.0, whole(n_body)),
    "gravity": (0.9, gravity),
    "k-means": (0.9, k_means),
}


class Torch:
    module = "torch"
    name = "torch.compile"
    fast_math = True  # Triton contracts, and approximates division and the exponential.

    @staticmethod
    def targets(device):
        return {workload: target for workload, (target, _) in PEERS.items() if device == DEVICE}

    def __init__(self, _device):
        self.torch = importlib.import_module("torch")

    def upload(self, data, dtype, extents):
        flat = self.torch.frombuffer(data, dtype=getattr(self.torch, dtype))
        return flat.reshape(extents).to(DEVICE)

    def prepare(self, workload, inputs, parameters):
        function = PEERS[workload][1](self.torch.compile(fullgraph=True, dynamic=False))

        def run():
            outputs = function(*inputs, *parameters)
            self.torch.cuda.synchronize()
            return outputs

        return run

    def download(self, array):
        return array.reshape(-1).cpu().numpy()


if __name__ == "__main__":
    serve(Torch)
