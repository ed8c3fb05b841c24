// The command line and the output that the baselines share with the Rust programs: see measure.rs.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

struct Case {
    size_t count;
    size_t each;
    const char *file;
};

inline void require(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

inline void check(cudaError_t result) { require(result == cudaSuccess, cudaGetErrorString(result)); }

// Waits for the kernels launched so far.
inline void finish() {
    check(cudaGetLastError());
    check(cudaStreamSynchronize(0));
}

template <class Work> int64_t time_of(Work work) {
    auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

// Repeats `sample`, which gives the nanoseconds that `units` of work took.
template <class Sample> void repeat(size_t units, Sample sample) {
    auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(1500);
    for (int i = 0; i < 12 && std::chrono::steady_clock::now() < end; i++) {
        fprintf(stderr, "sample %lld %zu\n", (long long)sample(), units);
    }
}

template <class T> T *device_array(size_t count) {
    T *array;
    check(cudaMalloc(&array, count * sizeof(T)));
    check(cudaMemset(array, 0, count * sizeof(T)));
    finish();
    return array;
}

template <class T> T *pinned_array(size_t count) {
    T *array;
    check(cudaMallocHost(&array, count * sizeof(T)));
    return array;
}

constexpr unsigned BLOCK = 256;

inline unsigned blocks_for(size_t lanes) { return (lanes + BLOCK - 1) / BLOCK; }

__device__ inline size_t lane_index() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }
