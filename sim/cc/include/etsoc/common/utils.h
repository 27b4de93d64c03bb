// Printing, aborting and the cycle counter.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "et-trace/layout.h"
#include "etsoc/isa/hart.h"

#ifdef __cplusplus
extern "C" {
#endif
extern struct trace_buffer_std_header_t* etsim_trace_buffer;
__attribute__((noreturn)) void et_abort(void);
#ifdef __cplusplus
}
#endif

// Prints if the host launched with `setUserTracing`, and while its buffer has room.
static inline __attribute__((format(printf, 1, 2))) void et_printf(const char* format, ...) {
  struct trace_buffer_std_header_t* const buffer = etsim_trace_buffer;
  uint64_t index;
  va_list values;
  if (!buffer) return;
  __asm__ volatile("amoaddg.d %0, %1, (%2)" : "=r"(index) : "r"(1), "r"(&buffer->claimed) : "memory");
  if (index >= buffer->capacity) return;

  struct trace_string_t* const entry = (struct trace_string_t*)(buffer + 1) + index;
  entry->header.hart_id = (uint16_t)get_hart_id();
  entry->header.type = TRACE_TYPE_STRING;
  va_start(values, format);
  __builtin_vsnprintf(entry->string, sizeof entry->string, format, values);
  va_end(values);
}

#define et_assert(condition)                                                \
  if (!(condition)) {                                                       \
    et_printf("%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition); \
    et_abort();                                                             \
  }

#define et_memset __builtin_memset
#define et_memcpy __builtin_memcpy
#define et_memcmp __builtin_memcmp
#define et_strlen __builtin_strlen

// The card's counter can misread when both harts of a minion ask at once; the fourth read in a row is sound.
ETSIM_DEVICE_INLINE uint64_t et_get_timestamp(void) {
  uint64_t cycle;
  __asm__ volatile(".balign 16\n.rept 4\ncsrr %0, hpmcounter3\n.endr" : "=r"(cycle));
  return cycle;
}

ETSIM_DEVICE_INLINE uint64_t et_get_delta_timestamp(uint64_t since) { return et_get_timestamp() - since; }
