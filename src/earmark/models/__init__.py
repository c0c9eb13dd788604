"""Pretrained weights, and the networks that run them."""
