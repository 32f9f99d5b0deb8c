"""A board at a glance, read once or kept up to date."""
