"""Stands in for SGLang 1.0.1: its module paths, signatures and head padding, but no kernel."""


def own_kernel(*args, **kwargs):
    raise NotImplementedError("the engine's own kernel")
