"""Stands in for vLLM 0.35.0: its module paths, signatures and head padding, but no kernel."""


def own_kernel(*args, **kwargs):
    raise NotImplementedError("the engine's own kernel")
