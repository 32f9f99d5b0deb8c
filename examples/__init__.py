"""Small applications built on rankboard's public names."""
