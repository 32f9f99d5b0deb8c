"""Running the application as `rankboard serve` does."""
