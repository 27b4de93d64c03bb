// Printing, strings, aborting and the cycle counter.
#pragma once

#include "etsoc/drivers/pmu/pmu.h"
#include "trace/trace_umode.h"

#ifdef __cplusplus
extern "C" {
#endif
void* et_memset(void* place, int value, size_t bytes);
void* et_memcpy(void* to, const void* from, size_t bytes);
int et_memcmp(const void* first, const void* second, size_t bytes);
size_t et_strlen(const char* text);
__attribute__((noreturn)) void et_abort(void);
#ifdef __cplusplus
}
#endif

#define et_printf(...) Trace_Format_String(TRACE_EVENT_STRING_CRITICAL, ETSIM_OWN_TRACE, __VA_ARGS__)

#define et_assert(condition)                                                \
  if (!(condition)) {                                                       \
    et_printf("%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition); \
    et_abort();                                                             \
  }

#define et_get_timestamp PMC_Get_Current_Cycles
#define et_get_delta_timestamp PMC_GET_LATENCY
