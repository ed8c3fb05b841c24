// cuBLAS's products of bf16 matrices, summed in f32: see tiles/src/main.rs.
#pragma once

#include <cublas_v2.h>
#include <cuda_bf16.h>

#include <vector>

#include "algorithms.cuh"
#include "measure.cuh"

__global__ void scatter(size_t seed, __nv_bfloat16 *values, size_t count) {
    size_t index = lane_index();
    if (index < count) values[index] = __float2bfloat16(float(number(index + (seed << 32)) >> 8) / (1 << 23) - 1);
}

inline __nv_bfloat16 *random_halves(size_t seed, size_t count) {
    auto values = device_array<__nv_bfloat16>(count);
    scatter<<<blocks_for(count), BLOCK>>>(seed, values, count);
    return values;
}

struct Product {
    size_t depth, columns;
    __nv_bfloat16 *a = nullptr, *b = nullptr, *c = nullptr;
};

inline void products(Case given, std::vector<Product> shapes) {
    cublasHandle_t handle;
    require(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS, "cuBLAS starts");
    size_t rows = given.count, operations = 0;
    for (auto &p : shapes) {
        p.a = random_halves(1, rows * p.depth);
        p.b = random_halves(2, p.depth * p.columns);
        p.c = device_array<__nv_bfloat16>(rows * p.columns);
        operations += 2 * rows * p.depth * p.columns;
    }
    const float one = 1, zero = 0;
    repeat(operations * given.each, [&] {
        return time_of([&] {
            for (size_t round = 0; round < given.each; round++) {
                for (auto &p : shapes) {
                    // Its matrices are column-major, so it multiplies the transposes.
                    auto status = cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, p.columns, rows, p.depth, &one, p.b,
                                               CUDA_R_16BF, p.columns, p.a, CUDA_R_16BF, p.depth, &zero, p.c,
                                               CUDA_R_16BF, p.columns, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
                    require(status == CUBLAS_STATUS_SUCCESS, "cuBLAS multiplies");
                }
            }
            finish();
        });
    });
    for (auto &p : shapes) {
        for (size_t index = 0; index < 64; index++) {
            __nv_bfloat16 value;
            check(cudaMemcpy(&value, p.c + number(index) % (rows * p.columns), sizeof value, cudaMemcpyDeviceToHost));
            printf("%g\n", __bfloat162float(value));
        }
    }
}

inline void gemm_square(Case given) { products(given, {{given.count, given.count}}); }

inline void gemm_gpt2(Case given) { products(given, {{768, 2304}, {768, 768}, {768, 3072}, {3072, 768}, {768, 50304}}); }
