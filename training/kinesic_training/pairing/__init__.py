"""Laying motion under speech that was never recorded with it."""
