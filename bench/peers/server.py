"""Serves a Python framework's peers to the driver, over the socket that is standard input.

A script of peers takes the device, "cpu" or "cuda", as its argument. The server first lists the
peers, "WORKLOAD NAME TARGET FAST_MATH" on each line and then an empty line. After that it answers
each request with one line, and ends with a traceback if anything fails:

    open WORKLOAD INPUTS PARAMETER...   followed, for each input, by "TYPE BYTES EXTENT..." and data
    time                                answers with the seconds of one run
    output INDEX                        answers with a count of bytes, and then sends them

A framework is a class, which is instantiated with the device when the first peer is opened. It has:

    module, name, fast_math             what must be installed, and what the driver is told
    targets(device)                     the target of each workload that it runs there, or 0
    upload(data, dtype, extents)        an array on the device
    prepare(workload, inputs, parameters)
                                        a function that runs once, waits, and returns the outputs
    download(array)                     a NumPy array
"""

import functools
import importlib.util
import socket
import sys
import time


class Server:
    def __init__(self, framework_class, device):
        self.channel = socket.socket(fileno=0).makefile("rwb")
        self.framework_class = framework_class
        self.device = device
        self.run = self.outputs = None

    @functools.cached_property
    def framework(self):
        return self.framework_class(self.device)

    def list_peers(self):
        kind = self.framework_class
        if importlib.util.find_spec(kind.module):
            for workload, target in kind.targets(self.device).items():
                self.answer(f"{workload} {kind.name} {target} {kind.fast_math:d}")
        self.answer("")

    def open(self, workload, input_count, *parameters):
        inputs = [self.read_array() for _ in range(int(input_count))]
        self.run = self.framework.prepare(workload, inputs, [float(each) for each in parameters])
        self.time()

    def time(self):
        self.outputs = None  # So that the run reuses their memory.
        start = time.perf_counter()
        self.outputs = self.run()
        self.answer(time.perf_counter() - start)

    def output(self, index):
        data = self.framework.download(self.outputs[int(index)]).reshape(-1).data.cast("B")
        self.answer(len(data), data)

    def read_words(self):
        return self.channel.readline().decode().split()

    def read_array(self):
        dtype, size, *extents = self.read_words()
        data = bytearray(int(size))
        self.channel.readinto(data)
        return self.framework.upload(data, dtype, [int(extent) for extent in extents])

    def answer(self, line, data=b""):
        self.channel.write(f"{line}\n".encode())
        self.channel.write(data)
        self.channel.flush()


def serve(framework_class):
    server = Server(framework_class, sys.argv[1])
    server.list_peers()
    while words := server.read_words():
        getattr(server, words[0])(*words[1:])
