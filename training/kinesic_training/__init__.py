"""Pairing, training and export: everything that makes a pack."""
