"""The models that predict one column from the others, and their compiled kernels."""
