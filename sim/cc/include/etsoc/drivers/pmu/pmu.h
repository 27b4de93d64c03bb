// The performance counters that user mode can read.
#pragma once

#include <stddef.h>

#include "etsoc/isa/esr_defines.h"

typedef uint8_t hpm_counter_e;
enum hpm_counter { HPM_COUNTER_3, HPM_COUNTER_4, HPM_COUNTER_5, HPM_COUNTER_6, HPM_COUNTER_7, HPM_COUNTER_8 };

// For the system calls that sample a cache's bank and a memory shire: cycles, reads and writes.
#define PMU_SC_CYCLE_PMC 0
#define PMU_SC_PMC0 1
#define PMU_SC_PMC1 2
#define PMU_MS_CYCLE_PMC 0
#define PMU_MS_PMC0 1
#define PMU_MS_PMC1 2
#define PMU_MEM_SHIRE_COUNT 8
#define PMU_INCORRECT_COUNTER UINT64_MAX

// A counter can misread when both harts of a minion ask at once; the fourth read in a row is sound.
#define HPM_SAFE_READ(counter, value) \
  __asm__ volatile(".balign 16\n.rept 4\ncsrr %0, " counter "\n.endr" : "=r"(value))

ETSIM_DEVICE_INLINE uint64_t pmu_core_counter_read_unpriv(hpm_counter_e counter) {
  uint64_t value = 0;
#define ETSIM_READ_COUNTER(n) \
  if (counter == HPM_COUNTER_##n) HPM_SAFE_READ("hpmcounter" #n, value)
  ETSIM_READ_COUNTER(3);
  ETSIM_READ_COUNTER(4);
  ETSIM_READ_COUNTER(5);
  ETSIM_READ_COUNTER(6);
  ETSIM_READ_COUNTER(7);
  ETSIM_READ_COUNTER(8);
  return value;
}

ETSIM_DEVICE_INLINE uint64_t PMC_Get_Current_Cycles(void) {
  return pmu_core_counter_read_unpriv(HPM_COUNTER_3);
}
#define PMC_GET_LATENCY(since) (PMC_Get_Current_Cycles() - (since))
