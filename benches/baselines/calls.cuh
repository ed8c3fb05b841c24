// Talking to the host, and launching.
#pragma once

#include <vector>

#include "measure.cuh"

__global__ void ping(volatile unsigned *question, volatile unsigned *answer, unsigned first, unsigned end) {
    for (unsigned i = first; i < end; i++) {
        *question = i;
        while (*answer != i) {
        }
    }
}

// The clock starts at the first ping, so that the launch is left out.
inline void ping_pong(Case c) {
    volatile unsigned *question = pinned_array<unsigned>(1024), *answer = question + 512;
    *question = *answer = 0;
    unsigned next = 1;
    auto pong = [&] {
        while (*question != next) {
        }
        *answer = next++;
    };
    repeat(c.each, [&] {
        ping<<<1, 1>>>(question, answer, next, next + c.each + 1);
        check(cudaGetLastError());
        pong();
        int64_t elapsed = time_of([&] {
            for (size_t i = 0; i < c.each; i++) pong();
        });
        finish();
        return elapsed;
    });
}

__global__ void print_lines(unsigned lanes, unsigned each) {
    unsigned lane = lane_index();
    if (lane >= lanes) return;
    for (unsigned line = 0; line < each; line++) printf("%u %u %u\n", lane, line, lane * 7 + line);
}

inline void print(Case c) {
    // A buffer that is too small loses lines.
    check(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, c.count * c.each * 256 + (1 << 20)));
    repeat(c.count * c.each, [&] {
        return time_of([&] {
            print_lines<<<blocks_for(c.count), BLOCK>>>(c.count, c.each);
            finish();
            fflush(stdout);
        });
    });
}

__global__ void empty() {}

inline void launch(Case c) {
    repeat(c.each, [&] {
        return time_of([&] {
            for (size_t i = 0; i < c.each; i++) {
                empty<<<1, 32>>>();
                finish();
            }
        });
    });
}

__global__ void store_bytes(uint8_t *bytes, size_t count, size_t round) {
    size_t i = lane_index();
    if (i < count) bytes[i] = i + round;
}

inline void par_call(Case c) {
    uint8_t *bytes = device_array<uint8_t>(c.count);
    size_t round = 0;
    repeat(c.each, [&] {
        return time_of([&] {
            for (size_t i = 0; i < c.each; i++) {
                store_bytes<<<blocks_for(c.count), BLOCK>>>(bytes, c.count, ++round);
                finish();
            }
        });
    });
    std::vector<uint8_t> result(c.count);
    check(cudaMemcpy(result.data(), bytes, c.count, cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < c.count; i++) require(result[i] == uint8_t(i + round), "a byte was stored");
}
