// CUB's sort, scan and selection of 32-bit numbers.
#pragma once

#include <cub/cub.cuh>

#include "measure.cuh"

// As in parallel/src/main.rs.
__host__ __device__ inline uint32_t number(size_t index) {
    uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15;
    return (bits ^ bits >> 32) * 0xd6e8feb86659fd93 >> 32;
}

__global__ void make_numbers(uint32_t *numbers, size_t count) {
    if (lane_index() < count) numbers[lane_index()] = number(lane_index());
}

// `run(scratch, bytes, input, output)` is a call of CUB. Returns one number of its output.
template <class Run> uint32_t time_cub(Case job, size_t place, Run run) {
    uint32_t *input = device_array<uint32_t>(job.count), *output = device_array<uint32_t>(job.count);
    make_numbers<<<blocks_for(job.count), BLOCK>>>(input, job.count);
    size_t bytes = 0;
    check(run(nullptr, bytes, input, output));
    char *scratch = device_array<char>(bytes);
    repeat(job.count, [&] {
        return time_of([&] {
            check(run(scratch, bytes, input, output));
            finish();
        });
    });
    uint32_t found;
    check(cudaMemcpy(&found, output + place, sizeof found, cudaMemcpyDeviceToHost));
    return found;
}

inline void cub_sort(Case job) {
    uint32_t last = time_cub(job, job.count - 1, [&](void *scratch, size_t &bytes, uint32_t *input, uint32_t *output) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, input, output, int(job.count));
    });
    uint32_t largest = 0;
    for (size_t i = 0; i < job.count; i++) largest = std::max(largest, number(i));
    require(last == largest, "the largest number is last");
}

inline void cub_scan(Case job) {
    uint32_t last = time_cub(job, job.count - 1, [&](void *scratch, size_t &bytes, uint32_t *input, uint32_t *output) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, input, output, int(job.count));
    });
    for (size_t i = 0; i < job.count; i++) last -= number(i);
    require(last == 0, "the last sum is the total");
}

struct IsEven {
    __device__ bool operator()(uint32_t value) const { return value % 2 == 0; }
};

inline void cub_filter(Case job) {
    size_t kept = 0;
    uint32_t expected = 0;
    for (size_t i = 0; i < job.count; i++) {
        if (number(i) % 2 == 0) kept++, expected = number(i);
    }
    int *count = device_array<int>(1);
    uint32_t last = time_cub(job, kept - 1, [&](void *scratch, size_t &bytes, uint32_t *input, uint32_t *output) {
        return cub::DeviceSelect::If(scratch, bytes, input, output, count, int(job.count), IsEven());
    });
    require(last == expected, "the last even number is last");
}
