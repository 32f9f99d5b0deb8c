"""Taking whole boards to another store, or to and from an `archive`."""
