"""TEAL's three dialects, and what xDSL lacks of the upstream ones."""
