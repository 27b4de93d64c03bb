// Fences, waits, barriers, credits and small CSRs.
#pragma once

#include "etsoc/isa/fcc.h"
#include "etsoc/isa/hart.h"

#ifdef __cplusplus
#define EXTERN_C extern "C"
#else
#define EXTERN_C
#endif

#define CACHE_LINE_SIZE 64
#define ALIGN(value, step) (((value) + ((step)-1)) & ~((step)-1))
// A structure that has its cache lines to itself.
#define CACHE_STRUCT(members) struct __attribute__((aligned(CACHE_LINE_SIZE))) members

// ggml defines these again, and GCC warns unless the two agree to the letter.
#define NOP __asm__ __volatile__("nop\n");
#define FENCE __asm__ __volatile__("fence\n" ::: "memory");
#define WFI __asm__ __volatile__("wfi\n");
#define WAIT_TENSOR_LOAD_0 __asm__ __volatile__("csrwi 0x830, 0\n" : :);
#define WAIT_TENSOR_LOAD_1 __asm__ __volatile__("csrwi 0x830, 1\n" : :);
#define WAIT_TENSOR_LOAD_L2_0 __asm__ __volatile__("csrwi 0x830, 2\n" : :);
#define WAIT_TENSOR_LOAD_L2_1 __asm__ __volatile__("csrwi 0x830, 3\n" : :);
#define WAIT_PREFETCH_0 __asm__ __volatile__("csrwi 0x830, 4\n" : :);
#define WAIT_PREFETCH_1 __asm__ __volatile__("csrwi 0x830, 5\n" : :);
#define WAIT_CACHEOPS __asm__ __volatile__("csrwi 0x830, 6\n" : :);
#define WAIT_TENSOR_FMA __asm__ __volatile__("csrwi 0x830, 7\n" : :);
#define WAIT_TENSOR_STORE __asm__ __volatile__("csrwi 0x830, 8\n" : :);
#define WAIT_TENSOR_REDUCE __asm__ __volatile__("csrwi 0x830, 9\n" : :);
#define WAIT_TENSOR_QUANT __asm__ __volatile__("csrwi 0x830, 10\n" : :);

ETSIM_DEVICE_INLINE void riscv_fence(void) { __asm__ volatile("fence"); }
ETSIM_DEVICE_INLINE void stall(void) { __asm__ volatile("csrwi stall, 0"); }

#define ETSIM_CSR_WRITER(name, csr) \
  ETSIM_DEVICE_INLINE void name(uint64_t value) { ETSIM_WRITE_CSR(csr, value); }
ETSIM_CSR_WRITER(tensorwait, tensor_wait)
ETSIM_CSR_WRITER(tensorcooperation_write, tensor_coop)
ETSIM_CSR_WRITER(tensormask_write, tensor_mask)
ETSIM_CSR_WRITER(tensorerror_write, tensor_error)
ETSIM_CSR_WRITER(portctrl0, portctrl0)
ETSIM_CSR_WRITER(portctrl1, portctrl1)
ETSIM_CSR_WRITER(portctrl2, portctrl2)
ETSIM_CSR_WRITER(portctrl3, portctrl3)

// Arrives at a barrier without waiting. Gives 1 to the hart that finds `others` there before it.
ETSIM_DEVICE_INLINE uint64_t flbarrier(uint64_t barrier, uint64_t others) {
  uint64_t is_last;
  __asm__ volatile("csrrw %0, flb, %1" : "=r"(is_last) : "r"(others << 5 | barrier % 32));
  return is_last;
}
ETSIM_DEVICE_INLINE uint64_t flb(uint64_t barrier, uint64_t others) { return flbarrier(barrier, others); }
ETSIM_DEVICE_INLINE void flbarrier_set(uint32_t shire, uint32_t barrier, uint64_t count) {
  ((volatile uint64_t*)ESR_SHIRE(shire, FAST_LOCAL_BARRIER0))[barrier] = count;
}

ETSIM_DEVICE_INLINE void fcc_send(uint32_t shire, uint32_t thread, uint32_t counter, uint64_t minions) {
  SEND_FCC(shire, thread, counter, minions);
}
ETSIM_CSR_WRITER(fcc_consume, fcc)
ETSIM_CSR_WRITER(fcc, fcc)
ETSIM_DEVICE_INLINE uint64_t fccnb(void) { return ETSIM_READ_CSR(fccnb); }
