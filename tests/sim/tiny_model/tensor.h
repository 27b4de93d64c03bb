// What the tiny model's host and kernels share: ggml's tensor, and the numbers of its operations.
#pragma once

#include <stdint.h>

enum { kWidth = 64 };
enum { kOpNone = 0, kOpAdd = 2, kOpMul = 7, kOpSqr = 9, kOpRmsNorm = 25, kOpMulMat = 29, kOpScale = 32 };
enum { kNormMul = 100, kProduct, kSquare, kAdd, kScale };  // in the uberkernel's list

struct Tensor {
  int32_t type;
  void* buffer;
  int64_t ne[4];
  uint64_t nb[4];
  int32_t op;
  float parameters[16];
  int32_t flags;
  const struct Tensor* sources[10];
  void* view_source;
  uint64_t view_offset;
  float* data;
  char name[64];
  uint64_t unused[2];
};

struct BareArguments {
  const float* x;
  float* result;
  int64_t count;
};

struct Entry {
  uint16_t kernel;
  uint16_t flags;
  uint32_t offset;
  uint32_t size;
};

struct List {
  uint32_t count;
  uint32_t stride;
  const struct Entry* entries;
  const char* blocks;
};
