// The CUDA C++ baselines: `baselines CASE COUNT EACH [FILE]`.

#include <cstring>

#include "algorithms.cuh"
#include "bulk.cuh"
#include "calls.cuh"
#include "heap.cuh"
#include "kernels.cuh"
#include "products.cuh"

const struct {
    const char *name;
    void (*run)(Case);
} CASES[] = {
    {"hostcall_latency", ping_pong},
    {"println", print},
    {"alloc", boxes},
    {"alloc_mixed", mixed},
    {"alloc_single", boxes},
    {"file_read", file_read},
    {"file_write", file_write},
    {"copy_large", copy_large},
    {"copy_small", copy_small},
    {"saxpy", saxpy},
    {"reduce", reduce},
    {"stencil", stencil},
    {"sgemm", sgemm},
    {"launch", launch},
    {"graph", graph},
    {"gemm_4096", gemm_square},
    {"gemm_8192", gemm_square},
    {"gemm_gpt2", gemm_gpt2},
    {"gemm_odd", gemm_square},
    {"gemm_sm80", gemm_square},
    {"par_call", par_call},
    {"sort", cub_sort},
    {"scan", cub_scan},
    {"filter", cub_filter},
};

int main(int argc, char **argv) {
    require(argc >= 4, "usage: baselines CASE COUNT EACH [FILE]");
    for (auto &entry : CASES) {
        if (strcmp(entry.name, argv[1]) == 0) {
            entry.run({strtoull(argv[2], nullptr, 10), strtoull(argv[3], nullptr, 10), argv[4]});
            return 0;
        }
    }
    require(false, "the case exists");
}
