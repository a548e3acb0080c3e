"""All that touches Numba's internals: entries, fusing, the cache. It knows no model and no rule."""
