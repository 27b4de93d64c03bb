// Calls to the firmware. Assembly may include this too.
#pragma once

#define SYSCALL_CACHE_OPS_EVICT_SW 1
#define SYSCALL_CACHE_OPS_FLUSH_SW 2
#define SYSCALL_CACHE_OPS_LOCK_SW 3
#define SYSCALL_CACHE_OPS_UNLOCK_SW 4
#define SYSCALL_CACHE_OPS_INVALIDATE 5
#define SYSCALL_CACHE_OPS_EVICT_L1 6
#define SYSCALL_SHIRE_CACHE_BANK_OP 7
#define SYSCALL_RETURN_FROM_KERNEL 8
#define SYSCALL_PMC_SC_SAMPLE 9
#define SYSCALL_PMC_MS_SAMPLE 10
#define SYSCALL_CACHE_OPS_EVICT_WHOLE_L1_L2 11
#define SYSCALL_CACHE_CONTROL 301
#define SYSCALL_FLUSH_L3 302
#define SYSCALL_SAMPLE_PMCS 309  // the firmware answers these two with SYSCALL_INVALID_ID
#define SYSCALL_RESET_PMCS 310

#define SYSCALL_SUCCESS 0
#define SYSCALL_INVALID_ID (-1)

#define KERNEL_RETURN_SUCCESS 0
#define KERNEL_RETURN_SELF_ABORT 1
#define KERNEL_RETURN_SYSTEM_ABORT 2
#define KERNEL_RETURN_EXCEPTION 3

#ifndef __ASSEMBLER__
#include "etsoc/isa/hart.h"

ETSIM_DEVICE_INLINE int64_t syscall(uint64_t number, uint64_t first, uint64_t second, uint64_t third) {
  register uint64_t call __asm__("a0") = number;
  register uint64_t in_a1 __asm__("a1") = first;
  register uint64_t in_a2 __asm__("a2") = second;
  register uint64_t in_a3 __asm__("a3") = third;
  __asm__ volatile("ecall" : "+r"(call) : "r"(in_a1), "r"(in_a2), "r"(in_a3) : "memory");
  return (int64_t)call;
}
#endif
