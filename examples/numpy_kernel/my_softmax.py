"""A softmax in NumPy.

assay validate --plugin my_softmax.py
assay bench --plugin my_softmax.py
"""

import assay
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@assay.kernel("softmax", dtypes=["f32"])
def my_softmax(x: Floats, axis: int, beta: float) -> Floats:
    scores = x * np.float32(beta)
    # Without the largest score, exp would overflow. `initial` serves an axis of no length.
    powers = np.exp(scores - scores.max(axis, keepdims=True, initial=-np.inf))
    shares: Floats = powers / powers.sum(axis, keepdims=True)
    return shares
