"""Kinesic: speech in, gestures out."""
