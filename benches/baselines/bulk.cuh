// Files and copies. Buffers are allocated before the clock starts.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include "measure.cuh"

__device__ inline uint64_t word(size_t index) { return (index + 1) * 0x9E3779B97F4A7C15; }

__global__ void fill_words(uint64_t *words, size_t count) {
    size_t i = lane_index();
    if (i < count) words[i] = word(i);
}

// It also clears them, so that the next repetition cannot pass on old data.
__global__ void check_words(uint64_t *words, size_t count) {
    size_t i = lane_index();
    if (i >= count) return;
    if (words[i] != word(i)) __trap();
    words[i] = 0;
}

inline uint64_t *pattern(size_t bytes) {
    uint64_t *words = device_array<uint64_t>(bytes / 8);
    fill_words<<<blocks_for(bytes / 8), BLOCK>>>(words, bytes / 8);
    finish();
    return words;
}

inline void check_pattern(uint64_t *words, size_t bytes) {
    check_words<<<blocks_for(bytes / 8), BLOCK>>>(words, bytes / 8);
    finish();
}

// Linux moves just under 2 GiB in one call.
template <class Call> void transfer(Call call, int file, char *buffer, size_t bytes) {
    require(file >= 0, "the file opens");
    for (size_t done = 0; done < bytes;) {
        ssize_t count = call(file, buffer + done, bytes - done);
        require(count > 0, "the whole file is transferred");
        done += count;
    }
    close(file);
}

inline void load(Case c, char *pinned, uint64_t *words) {
    transfer(read, open(c.file, O_RDONLY), pinned, c.count);
    check(cudaMemcpy(words, pinned, c.count, cudaMemcpyHostToDevice));
}

inline void file_read(Case c) {
    char *pinned = pinned_array<char>(c.count);
    uint64_t *words = device_array<uint64_t>(c.count / 8);
    repeat(c.count, [&] {
        int64_t elapsed = time_of([&] { load(c, pinned, words); });
        check_pattern(words, c.count);
        return elapsed;
    });
}

inline void file_write(Case c) {
    char *pinned = pinned_array<char>(c.count);
    uint64_t *words = pattern(c.count);
    repeat(c.count, [&] {
        unlink(c.file);
        return time_of([&] {
            check(cudaMemcpy(pinned, words, c.count, cudaMemcpyDeviceToHost));
            transfer(write, open(c.file, O_WRONLY | O_CREAT | O_TRUNC, 0666), pinned, c.count);
        });
    });
    load(c, pinned, words);
    check_pattern(words, c.count);
}

inline void copy_large(Case c) {
    uint64_t *from = pattern(c.count), *to = device_array<uint64_t>(c.count / 8);
    repeat(c.count, [&] {
        int64_t elapsed = time_of([&] {
            check(cudaMemcpy(to, from, c.count, cudaMemcpyDeviceToDevice));
            finish();
        });
        check_pattern(to, c.count);
        return elapsed;
    });
}

__global__ void copy_words(uint64_t *to, const uint64_t *from, size_t count, size_t times) {
    for (size_t round = 0; round < times; round++) {
        for (size_t i = 0; i < count; i++) to[i] = from[i];
        asm volatile("" ::: "memory");
    }
}

inline void copy_small(Case c) {
    uint64_t *from = pattern(c.count), *to = device_array<uint64_t>(c.count / 8);
    repeat(c.count * c.each, [&] {
        return time_of([&] {
            copy_words<<<1, 1>>>(to, from, c.count / 8, c.each);
            finish();
        });
    });
    check_pattern(to, c.count);
}
