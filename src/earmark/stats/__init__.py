"""Formulas on arrays: the bootstrap, significance tests, set distances and agreement with listeners."""
