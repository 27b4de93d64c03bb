// Triples each hart's value, or misbehaves as it is told.
#include <etsoc/common/utils.h>
#include <etsoc/isa/barriers.h>

#include "job.h"

static int64_t factor = 3;
static int64_t* volatile factor_pointer = &factor;  // wrong unless the loader relocates it

int entry_point(const struct Job* job) {
  const unsigned hart = get_hart_id();
  if (job->action == kTrap) __builtin_trap();
#ifdef PRINTS
  if (job->action == kPrint && hart % 32 == 5) et_printf("value %d\n", (int)job->values[8 * hart]);
#endif
  if (job->action == kShareLines) job->values[hart] = hart + 1000;
  while (*(volatile uint64_t*)&job->action == kSpin) ++*(volatile int64_t*)&job->values[8 * hart];
  shire_barrier(0, FCC_0, 64, 0xffffffff, 0xffffffff);
  if (job->action == kGoDeep) *(volatile int*)__builtin_alloca(8192) = 1;
  if (job->action == kScale) job->values[8 * hart] *= *factor_pointer;
  return 0;
}
