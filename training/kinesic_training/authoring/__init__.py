"""Motion that is written rather than captured: hand shapes, key poses, talk phrases and named gestures."""
