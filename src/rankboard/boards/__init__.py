"""The library: written once as coroutines, with a thin blocking face."""
