"""PyTorch's causal attention: `attention.py CASE TOKENS EACH`. See tiles/src/main.rs and measure.rs."""

import sys
import time

import numpy
import torch
from torch.nn.functional import scaled_dot_product_attention

SEQUENCES, HEADS, HEAD, SHOWN, SAMPLES = 16, 12, 64, 64, 12


def numbers(first: int, count: int) -> numpy.ndarray:
    bits = numpy.arange(first + 1, first + 1 + count, dtype=numpy.uint64) * numpy.uint64(0x9E3779B97F4A7C15)
    return (bits ^ bits >> numpy.uint64(32)) * numpy.uint64(0xD6E8FEB86659FD93) >> numpy.uint64(32)


def random(seed: int, tokens: int) -> torch.Tensor:
    whole = numbers(seed << 32, SEQUENCES * HEADS * tokens * HEAD) >> numpy.uint64(8)
    values = torch.from_numpy(whole.astype(numpy.float32) / (1 << 23) - 1)
    return values.to("cuda", torch.bfloat16).view(SEQUENCES, HEADS, tokens, HEAD)


def main() -> None:
    tokens, each = map(int, sys.argv[2:4])
    queries, keys, values = (random(seed, tokens) for seed in (1, 2, 3))
    for _ in range(SAMPLES):
        start = time.perf_counter_ns()
        for _ in range(each):
            out = scaled_dot_product_attention(queries, keys, values, is_causal=True)
        torch.cuda.synchronize()
        print("sample", time.perf_counter_ns() - start, 2 * queries.numel() * tokens * each, file=sys.stderr)
    results = out.flatten()
    for place in numbers(0, SHOWN):
        print(results[int(place) % len(results)].item())


main()
