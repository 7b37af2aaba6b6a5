"""The peers that are single calls of PyTorch's own kernels, with TF32 off."""

import importlib

from server import serve


def attention(torch, *arrays):
    return torch.nn.functional.scaled_dot_product_attention(*(each[None, None] for each in arrays))


def convolution(torch, images, weights):
    return torch.nn.functional.conv2d(images, weights, padding=1)


def solve(torch, a, b):
    return torch.linalg.solve(a, b)


def cholesky(torch, a):
    return torch.linalg.cholesky(a)


# For each workload: the target on each device that runs it, and a function from the module and the
# inputs to the output.
PEERS = {
    "attention": ({"cuda": 0.8, "cpu": 0.6}, attention),
    "convolution": ({"cuda": 0.7, "cpu": 0.6}, convolution),
    "solve-8": ({"cuda": 1.0}, solve),
    "solve-1024": ({"cuda": 0.2}, solve),
    "cholesky-8": ({"cuda": 1.0}, cholesky),
    "cholesky-1024": ({"cuda": 0.2}, cholesky),
    "argsort": ({"cuda": 1.0}, lambda _, keys: keys.argsort(stable=True)),
    "sort-rows": ({"cuda": 4.0}, lambda _, keys: keys.sort().values),
    "top-k": ({"cuda": 3.0, "cpu": 2.0}, lambda _, keys: keys.topk(16).values),
}


class Torch:
    module = "torch"
    name = "PyTorch"
    fast_math = False

    @staticmethod
    def targets(device):
        return {name: targets[device] for name, (targets, _) in PEERS.items() if device in targets}

    def __init__(self, device):
        self.device = device
        self.torch = importlib.import_module("torch")
        self.torch.backends.cudnn.allow_tf32 = False
        self.torch.backends.cudnn.benchmark = True

    def upload(self, data, dtype, extents):
        flat = self.torch.frombuffer(data, dtype=getattr(self.torch, dtype))
        return flat.reshape(extents).to(self.device, copy=True)

    def prepare(self, workload, inputs, _parameters):
        def run():
            output = PEERS[workload][1](self.torch, *inputs)
            if self.device == "cuda":
                self.torch.cuda.synchronize()
            return (output,)

        return run

    def download(self, array):
        return array.reshape(-1).cpu().numpy()


if __name__ == "__main__":
    serve(Torch)
