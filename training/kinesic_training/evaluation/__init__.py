"""Scoring models, and other systems' output, against held-out recordings."""
