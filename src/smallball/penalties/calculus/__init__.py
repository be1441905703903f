"""Penalties built from other penalties."""
