"""Numba kernels. Its cache misses edits in other files, so no kernel calls across modules."""
