"""Jumpback learns where students flip back to in an e-book, and offers the page at once."""

import lazy_loader

# Each name in __init__.pyi is imported on first use: a client should not wait for Polars or PyTorch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
