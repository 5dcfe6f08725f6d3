"""Baking lines to files: one at a time, or a whole game's from a spreadsheet or a folder."""
