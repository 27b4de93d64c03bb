// The arguments of the kernel `scale`.
#pragma once

#include <stdint.h>

enum { kScale, kPrint, kTrap, kShareLines, kSpin, kGoDeep, kNothing };

struct Job {
  int64_t* values;  // a cache line for each hart
  uint64_t action;
};
