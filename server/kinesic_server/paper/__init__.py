"""Serving the Transformer paper's model, which reads one whole sentence of text at a time."""
