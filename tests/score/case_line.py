"""What a canonical case line says about its case."""

import math


class Case:
    def __init__(self, line):
        self.op, *words = line.split()
        tensors = [word for word in words if ":" in word]
        self.settings = dict(word.split("=") for word in words if ":" not in word)
        # None where the line lists all its values.
        self.fill = self.settings.get("fill")
        self.types, self.shapes, self.listed = [], [], []
        for tensor in tensors:
            tensor_type, _, rest = tensor.partition(":")
            shape, _, values = rest.partition("=")
            self.types.append(tensor_type)
            self.shapes.append([] if shape == "scalar" else [int(n) for n in shape.split("x")])
            self.listed += values.split(",") if values else []

    def flag(self, name):
        return self.settings[name] == "true"

    def numbers(self, name):
        return [float(number) for number in self.settings[name].split(",") if number]

    def number(self, name):
        (number,) = self.numbers(name)
        return number

    def quantization(self, index):
        """An input's scales and zero points, as they are spelt."""
        scales, _, zero_points = self.types[index].partition("@")[2].partition(",")
        return scales, zero_points or "0"

    @property
    def size(self):
        return math.prod(self.shapes[0])

    @property
    def length(self):
        """How many elements the op's innermost loop sums, searches or maps."""
        x = self.shapes[0]
        if self.op == "matmul":
            return x[-2] if self.flag("transpose_a") else x[-1]
        if self.op in ("conv2d", "fully_connected"):
            return self.shapes[1][-1]
        if self.op == "layer_norm":
            return math.prod(self.shapes[1])
        if "axes" in self.settings:
            return math.prod(x[int(axis)] for axis in self.numbers("axes"))
        if "axis" in self.settings:
            return x[int(self.number("axis"))]
        rank = max(map(len, self.shapes))
        aligned = [[1] * (rank - len(shape)) + shape for shape in self.shapes]
        return math.prod(max(sizes) for sizes in zip(*aligned, strict=True))
