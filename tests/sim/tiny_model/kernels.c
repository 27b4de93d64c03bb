// The tiny model's kernels, on one hart. -DKERNEL=NAME chooses one, and the other definitions change it.
#include <etsoc/isa/hart.h>

#include "tensor.h"

#ifndef MISTAKE  // a statement, which may use `result` and `count`
#define MISTAKE
#endif
#ifndef IDLE
#define IDLE 0
#endif

static int64_t count_of(const struct Tensor* tensor) { return tensor->ne[0] * tensor->ne[1]; }

static void finish(float* result, int64_t count) { MISTAKE; }

static float inverse_root(float x) {
  union {
    float value;
    uint32_t bits;
  } guess = {x};
  guess.bits = 0x5f400000 - guess.bits / 2;
  for (int i = 0; i < 5; ++i) guess.value *= 1.5F - 0.5F * x * guess.value * guess.value;
  return guess.value;
}

static void rms_norm_mul_f32(const struct Tensor* in) {
  const float eps = *(const float*)&in[3];
  for (int64_t first = 0; first < count_of(&in[2]); first += kWidth) {
    float squares = 0;
    for (int i = 0; i < kWidth; ++i) squares += in[0].data[first + i] * in[0].data[first + i];
    const float factor = inverse_root(squares * (1.0F / kWidth) + eps);
    for (int i = 0; i < kWidth; ++i) in[2].data[first + i] = in[0].data[first + i] * factor * in[1].data[i];
  }
  finish(in[2].data, count_of(&in[2]));
}

static void mul_mat_f32(const struct Tensor* in) {
  for (int64_t at = 0; at < count_of(&in[2]); ++at) {
    float sum = 0;
    for (int step = 0; step < kWidth; ++step) {
#ifdef BACKWARDS
      const int i = kWidth - 1 - step;
#else
      const int i = step;
#endif
      sum += in[0].data[at % kWidth * kWidth + i] * in[1].data[at / kWidth * kWidth + i];
    }
    in[2].data[at] = sum;
  }
  finish(in[2].data, count_of(&in[2]));
}

static void bare_square(const struct BareArguments* in) {
  for (int64_t i = 0; i < in->count; ++i) in->result[i] = in->x[i] * in->x[i];
  finish(in->result, in->count);
}

static void square(const struct Tensor* in) {
  const struct BareArguments bare = {in[0].data, in[1].data, count_of(&in[1])};
  bare_square(&bare);
}

static void el_map_f32(const struct Tensor* in) {
  for (int64_t i = 0; i < count_of(&in[2]); ++i) in[2].data[i] = in[0].data[i] + in[1].data[i];
  finish(in[2].data, count_of(&in[2]));
}

static void scale_f32(const struct Tensor* in) {
  for (int64_t i = 0; i < count_of(&in[1]); ++i) in[1].data[i] = in[0].data[i] * in[1].parameters[0];
  finish(in[1].data, count_of(&in[1]));
}

// Two fusions that etsim has never heard of. Their results come first.
static void square_add(const struct Tensor* in) {
  for (int64_t i = 0; i < count_of(in); ++i) in->data[i] = in[1].data[i] * in[1].data[i] + in[2].data[i];
  finish(in->data, count_of(in));
}

static void add_scale(const struct Tensor* in) {
  for (int64_t i = 0; i < count_of(in); ++i)
    in->data[i] = (in[1].data[i] + in[2].data[i]) * in->parameters[0];
  finish(in->data, count_of(in));
}

static void clear(const struct BareArguments* in) {
  for (int64_t i = 0; i < in->count; ++i) in->result[i] = 0;
}

static void uberkernel(const struct List* list) {
  for (uint32_t i = 0; i < list->count; ++i) {
    const struct Tensor* in = (const struct Tensor*)(list->blocks + list->entries[i].offset);
    switch (list->entries[i].kernel) {
      case kNormMul: rms_norm_mul_f32(in); break;
      case kProduct: mul_mat_f32(in); break;
      case kSquare: square(in); break;
      case kAdd: el_map_f32(in); break;
      default: scale_f32(in);
    }
  }
}

int entry_point(const void* arguments) {
  if (get_hart_id() != 0) return 0;
  for (volatile int i = 0; i < IDLE; ++i) continue;
  KERNEL(arguments);
  return 0;
}
