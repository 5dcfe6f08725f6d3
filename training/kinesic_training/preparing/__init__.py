"""From recordings as they come to a corpus."""
