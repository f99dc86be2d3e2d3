"""Stands in for DeepGEMM."""


def fp8_gemm_nt(*args, **kwargs):
    raise NotImplementedError("the engine's own kernel")


fp8_mqa_logits = fp8_paged_mqa_logits = fp8_gemm_nt
