"""What compiled rules are made of: kernels, random streams, SIMD lanes and bitboards."""

from neuroevo_envs.compiled.kernels import compiled, kernel

__all__ = ["compiled", "kernel"]
