"""The default model: a Transformer that chooses when to move and to which pose, and a decoder that moves there."""
