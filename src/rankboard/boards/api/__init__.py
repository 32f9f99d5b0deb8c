"""The public verbs, and the backends that answer them."""
