#!/usr/bin/env python3
"""Sends PyTorch tensors through a Weft function and back, and shows that nothing is copied."""

import argparse
import ctypes
import sys
from pathlib import Path

try:
    import torch
    from torch.utils.dlpack import from_dlpack, to_dlpack
except ImportError:
    print("Skipped: this needs PyTorch.")
    sys.exit(77)

CAPSULE_NAME = b"dltensor"
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi))
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi))


class Weft:
    """The functions of softmax.cpp."""

    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))

    def call(self, name, *arguments):
        # The capsules keep the tensors' descriptions alive. A DLManagedTensor begins with its DLTensor.
        capsules = {k: to_dlpack(each) for k, each in enumerate(arguments) if torch.is_tensor(each)}
        function = getattr(self.library, name)
        function.restype = ctypes.c_char_p
        error = function(*(
            ctypes.c_void_p(capsule_pointer(capsules[k], CAPSULE_NAME)) if k in capsules else each
            for k, each in enumerate(arguments)))
        if error:
            raise RuntimeError(error.decode())

    @staticmethod
    def stream_of(x):
        return ctypes.c_void_p(torch.cuda.current_stream(x.device).cuda_stream if x.is_cuda else 0)

    def softmax(self, x):
        """Returns the result, and the address at which Weft made it."""
        managed = ctypes.c_void_p()
        self.call("weft_softmax", x, self.stream_of(x), ctypes.byref(managed))
        address = ctypes.c_void_p.from_address(managed.value).value
        return from_dlpack(new_capsule(managed, CAPSULE_NAME, None)), address

    def softmax_into(self, x, out):
        self.call("weft_softmax_into", x, self.stream_of(x), out)

    def bytes(self, x):
        """Returns what has crossed the bus, and what Weft holds now."""
        transferred, in_use = ctypes.c_int64(), ctypes.c_int64()
        self.call("weft_bytes", x, ctypes.byref(transferred), ctypes.byref(in_use))
        return transferred.value, in_use.value


def show(claim, holds):
    if not holds:
        sys.exit(f"softmax.py: it is not true that {claim}")
    print(f"  {claim}")


def demonstrate(weft, device):
    x = torch.randn(1000, 513, device=device)
    for name, part in ("a matrix", x), ("its transpose", x.T), ("a block of it", x[3:, 1:400]):
        print(f"On {device}, {name}:")
        expected = torch.softmax(part, dim=1)
        result, address = weft.softmax(part)
        show("the result is PyTorch's own softmax", torch.allclose(result, expected, atol=1e-6))
        show("PyTorch holds the memory that Weft wrote", result.data_ptr() == address)
        show("no byte crossed the bus, and Weft holds the result alone",
             weft.bytes(x) == (0, 4 * part.numel()))
        del result
        show("dropping the tensor frees it", weft.bytes(x) == (0, 0))
        out = torch.empty_like(part)
        weft.softmax_into(part, out)
        show("run_into fills PyTorch's own tensor", torch.allclose(out, expected, atol=1e-6))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu (the default), cuda or cuda:N")
    parser.add_argument("--library", default=Path(__file__).resolve().parent / "libweft_softmax.so")
    options = parser.parse_args()
    weft = Weft(options.library)
    demonstrate(weft, options.device)
    if options.device.startswith("cuda"):
        print("Again, in a stream of PyTorch's own.")
        with torch.cuda.stream(torch.cuda.Stream(options.device)):
            demonstrate(weft, options.device)


if __name__ == "__main__":
    main()
