"""Short names for the array types that most signatures use."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]
Ids = NDArray[np.int32]
"""Features' values as an `Encoder` numbers them."""
