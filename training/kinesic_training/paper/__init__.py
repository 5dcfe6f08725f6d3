"""The Transformer paper's own model: from a sentence of text to its frames, by regression."""
