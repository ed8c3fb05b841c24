// The algorithms, shapes, inputs and checks of kernels/src.
#pragma once

#include <cmath>
#include <vector>

#include "measure.cuh"

// From 0.5 to 1.5.
inline float input(size_t seed, size_t index) {
    return 0.5f + float(((index + 1) * 0x9E3779B97F4A7C15 * (2 * seed + 1)) >> 48) / 65536.0f;
}

inline float *upload(size_t seed, size_t count) {
    std::vector<float> values(count);
    for (size_t i = 0; i < count; i++) values[i] = input(seed, i);
    float *array = device_array<float>(count);
    check(cudaMemcpy(array, values.data(), count * 4, cudaMemcpyHostToDevice));
    return array;
}

// Compares every `step`th element with a reference in double precision.
template <class Reference> void compare(const float *array, size_t count, size_t step, Reference reference) {
    std::vector<float> values(count);
    check(cudaMemcpy(values.data(), array, count * 4, cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < count; i++) require(values[i] > 0, "every element is written");
    for (size_t i = 0; i < count; i += step) {
        double expected = reference(i);
        require(std::abs(values[i] - expected) <= 1e-4 * expected, "an element matches the reference");
    }
}

// A sample is `each` launches and one wait.
template <class Launch> void repeat_launches(Case c, size_t units, Launch launch) {
    repeat(units * c.each, [&] {
        return time_of([&] {
            for (size_t i = 0; i < c.each; i++) launch();
            finish();
        });
    });
}

__global__ void saxpy_kernel(float a, const float *__restrict__ x, float *__restrict__ y, size_t count) {
    size_t i = lane_index();
    if (i < count) y[i] = a * x[i] + y[i];
}

inline void saxpy(Case c) {
    float *x = upload(1, c.count), *y = upload(2, c.count);
    size_t launches = 0;
    repeat_launches(c, c.count * 12, [&] {
        saxpy_kernel<<<blocks_for(c.count), BLOCK>>>(0.5f, x, y, c.count);
        launches++;
    });
    compare(y, c.count, 1, [&](size_t i) { return 0.5 * launches * input(1, i) + input(2, i); });
}

// The elements that a lane of `reduce` adds before its block combines them.
constexpr size_t RUN = 16;

__device__ inline float warp_sum(float sum) {
    for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0u, sum, by);
    return sum;
}

__global__ void reduce_kernel(const float *__restrict__ x, size_t count, float *__restrict__ sums) {
    __shared__ float warps[BLOCK / 32];
    size_t first = size_t(blockIdx.x) * BLOCK * RUN + threadIdx.x;
    float sum = 0;
    for (size_t step = 0; step < RUN; step++) {
        size_t i = first + step * BLOCK;
        if (i < count) sum += x[i];
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 32) {
        sum = warp_sum(threadIdx.x < BLOCK / 32 ? warps[threadIdx.x] : 0);
        if (threadIdx.x == 0) sums[blockIdx.x] = sum;
    }
}

inline void reduce(Case c) {
    size_t blocks = c.count / (BLOCK * RUN);
    float *x = upload(1, c.count), *sums = device_array<float>(blocks);
    repeat_launches(c, c.count * 4, [&] { reduce_kernel<<<blocks, BLOCK>>>(x, c.count, sums); });
    compare(sums, blocks, 1, [&](size_t block) {
        double sum = 0;
        for (size_t i = 0; i < BLOCK * RUN; i++) sum += input(1, block * BLOCK * RUN + i);
        return sum;
    });
}

__global__ void stencil_kernel(const float *__restrict__ from, float *__restrict__ to, size_t n) {
    size_t column = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    size_t row = size_t(blockIdx.y) * blockDim.y + threadIdx.y;
    if (row >= n || column >= n) return;
    size_t i = row * n + column;
    if (row == 0 || column == 0 || row == n - 1 || column == n - 1) {
        to[i] = from[i];
    } else {
        to[i] = 0.2f * (from[i] + from[i - 1] + from[i + 1] + from[i - n] + from[i + n]);
    }
}

inline void stencil(Case c) {
    size_t n = c.count;
    float *from = upload(1, n * n), *to = device_array<float>(n * n);
    repeat_launches(c, n * n * 8, [&] { stencil_kernel<<<dim3(n / 32, n / 8), dim3(32, 8)>>>(from, to, n); });
    compare(to, n * n, 7, [&](size_t i) {
        auto at = [](size_t i) { return double(input(1, i)); };
        size_t row = i / n, column = i % n;
        if (row == 0 || column == 0 || row == n - 1 || column == n - 1) return at(i);
        return 0.2 * (at(i) + at(i - 1) + at(i + 1) + at(i - n) + at(i + n));
    });
}

// A block of 16 by 16 lanes makes a tile of 64 by 64, 4 by 4 to a lane, in steps of 16 along k.
constexpr unsigned TILE = 64, DEPTH = 16, OWN = 4;

__global__ void sgemm_kernel(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c,
                             size_t n) {
    __shared__ __align__(16) float a_tile[TILE * DEPTH], b_tile[DEPTH * TILE];
    unsigned x = threadIdx.x, y = threadIdx.y, lane = y * 16 + x;
    size_t top = size_t(blockIdx.y) * TILE, left = size_t(blockIdx.x) * TILE;
    float sums[OWN][OWN] = {};
    for (size_t start = 0; start < n; start += DEPTH) {
        for (unsigned part = 0; part < TILE * DEPTH / BLOCK; part++) {
            unsigned i = part * BLOCK + lane;
            a_tile[i] = a[(top + i / DEPTH) * n + start + i % DEPTH];
            b_tile[i] = b[(start + i / TILE) * n + left + i % TILE];
        }
        __syncthreads();
#pragma unroll
        for (unsigned k = 0; k < DEPTH; k++) {
            for (unsigned row = 0; row < OWN; row++) {
                for (unsigned column = 0; column < OWN; column++) {
                    sums[row][column] += a_tile[(y * OWN + row) * DEPTH + k] * b_tile[k * TILE + x * OWN + column];
                }
            }
        }
        __syncthreads();
    }
    for (unsigned row = 0; row < OWN; row++) {
        for (unsigned column = 0; column < OWN; column++) {
            c[(top + y * OWN + row) * n + left + x * OWN + column] = sums[row][column];
        }
    }
}

inline void sgemm(Case c) {
    size_t n = c.count;
    float *a = upload(1, n * n), *b = upload(2, n * n), *product = device_array<float>(n * n);
    repeat_launches(c, 2 * n * n * n,
                    [&] { sgemm_kernel<<<dim3(n / TILE, n / TILE), dim3(16, 16)>>>(a, b, product, n); });
    compare(product, n * n, n + 3, [&](size_t i) {
        double sum = 0;
        for (size_t k = 0; k < n; k++) sum += double(input(1, i / n * n + k)) * input(2, k * n + i % n);
        return sum;
    });
}

// A unit is one replay.
inline void graph(Case c) {
    constexpr size_t KERNELS = 100;
    float *x = upload(1, c.count), *y = upload(2, c.count);
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t replay;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (size_t i = 0; i < KERNELS; i++) saxpy_kernel<<<blocks_for(c.count), BLOCK, 0, stream>>>(0.5f, x, y, c.count);
    check(cudaStreamEndCapture(stream, &captured));
    check(cudaGraphInstantiate(&replay, captured));
    check(cudaGraphUpload(replay, stream));
    size_t launches = 0;
    repeat(c.each, [&] {
        return time_of([&] {
            for (size_t i = 0; i < c.each; i++, launches += KERNELS) check(cudaGraphLaunch(replay, stream));
            check(cudaStreamSynchronize(stream));
        });
    });
    compare(y, c.count, 61, [&](size_t i) {
        float sum = input(2, i);
        for (size_t launch = 0; launch < launches; launch++) sum = std::fma(0.5f, input(1, i), sum);
        return sum;
    });
}
