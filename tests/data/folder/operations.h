// Two operations with the argument layouts of llama.cpp's ET back end, in plain C on the first hart of each
// shire.
#pragma once

#include <stdint.h>

struct tensor {
  int32_t type;
  char before_shape[12];
  int64_t ne[4];
  uint64_t nb[4];
  int32_t op;
  char before_data[164];
  void* data;
  char after_data[80];
};

static inline int is_first_hart(void) {
  long hart;
  __asm__("csrr %0, hartid" : "=r"(hart));
  return hart % 64 == 0;
}

// ADD or MUL of two vectors.
static inline void element_map(const struct tensor* t) {
  const float* a = t[0].data;
  const float* b = t[1].data;
  float* result = t[2].data;
  for (int i = 0; i < t[2].ne[0]; ++i) result[i] = t[2].op == 2 ? a[i] + b[i] : a[i] * b[i];
}

// A Q8_0 matrix times a vector, plus the bias if there is one.
static inline void product(const struct tensor* t) {
  const float* x = t[1].data;
  const float* bias = t[3].data;
  float* result = t[2].data;
  for (int row = 0; row < t[0].ne[1]; ++row) {
    float sum = bias ? bias[row] : 0;
    for (int k = 0; k < t[0].ne[0]; ++k) {
      const int8_t* block = (const int8_t*)t[0].data + row * t[0].nb[1] + k / 32 * 34;
      const union {
        uint32_t bits;
        float value;
      } scale = {(*(const uint16_t*)block << 13) + 0x38000000};
      sum += scale.value * block[2 + k % 32] * x[k];
    }
    result[row] = sum * FACTOR;
  }
}
