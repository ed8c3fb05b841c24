// CUDA's malloc and free, doing what runtime/src/heap.rs does.
#pragma once

#include "measure.cuh"

constexpr size_t LIVE = 16;

__global__ void cycle(size_t lanes, size_t count) {
    if (lane_index() >= lanes) return;
    size_t sum = 0;
    for (size_t number = 0; number < count; number++) {
        size_t *box = (size_t *)malloc(64);
        if (!box) __trap();
        for (int i = 0; i < 8; i++) box[i] = number;
        asm volatile("" : "+l"(box)::"memory");
        sum += box[7];
        free(box);
    }
    if (sum != count * (count - 1) / 2) __trap();
}

inline void boxes(Case c) {
    check(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 256 << 20));
    repeat(c.count * c.each, [&] {
        return time_of([&] {
            cycle<<<blocks_for(c.count), c.count == 1 ? 1 : BLOCK>>>(c.count, c.each);
            finish();
        });
    });
}

__device__ inline size_t block_size(size_t tag) {
    size_t bits = (tag ^ (tag >> 15)) * 0x9E3779B97F4A7C15;
    bits = ((bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9) >> 32;
    size_t least = size_t(16) << (bits % 9);
    return least + ((bits >> 8) & (least - 1));
}

__global__ void replace_blocks(size_t **blocks, size_t lanes, size_t round) {
    size_t lane = lane_index();
    if (lane >= lanes) return;
    size_t row = (lane + round * 4099) % lanes;
    for (size_t column = 0; column < LIVE; column++) {
        size_t *&block = blocks[row * LIVE + column];
        size_t tag = (round * lanes + row) * LIVE + column;
        if (round != 0) {
            if (*block != tag - lanes * LIVE) __trap();
            free(block);
        }
        block = (size_t *)malloc(block_size(tag) / 8 * 8);
        if (!block) __trap();
        *block = tag;
    }
}

inline void mixed(Case c) {
    // Three times what is alive.
    check(cudaDeviceSetLimit(cudaLimitMallocHeapSize, c.count * LIVE * 4096 + (64 << 20)));
    size_t **blocks = device_array<size_t *>(c.count * LIVE);
    size_t round = 0;
    auto next_round = [&] {
        replace_blocks<<<blocks_for(c.count), BLOCK>>>(blocks, c.count, round++);
        finish();
    };
    next_round();
    repeat(c.count * LIVE, [&] { return time_of(next_round); });
}
