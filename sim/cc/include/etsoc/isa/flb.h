// A shire's fast local barriers, which count arrivals and make nobody wait.
#pragma once

#include "etsoc/isa/esr_defines.h"

#define FLB_COUNT 32

#define READ_FLB(shire, barrier) (((volatile uint64_t*)ESR_SHIRE(shire, FAST_LOCAL_BARRIER0))[barrier])
#define INIT_FLB(shire, barrier) (READ_FLB(shire, barrier) = 0)

// Sets `is_last` for the last of `harts` to arrive.
#define WAIT_FLB(harts, barrier, is_last) \
  __asm__ volatile("csrrw %0, flb, %1" : "=r"(is_last) : "r"(((uint64_t)(harts)-1) * FLB_COUNT + (barrier)))
