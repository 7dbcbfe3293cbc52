"""A package, so that it is found before the folder named tests that some libraries install."""
