"""Scores sequences with JAX. Each new length is compiled anew."""

import os

import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
def score(sequence):
    return jnp.tanh(sequence * 2 + 1).sum()


def main():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    for length in range(1000, 1060):
        float(score(np.ones((length, 512), np.float32)))  # planted


if __name__ == "__main__":
    main()
