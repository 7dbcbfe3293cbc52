"""The imputation methods. `registry.py` lists them."""
