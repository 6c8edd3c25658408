"""What compiled rules are made of: kernels, random streams, shared arrays, rays and SIMD lanes."""

from neuroevo_envs.compiled.kernels import compiled, kernel

__all__ = ["compiled", "kernel"]
