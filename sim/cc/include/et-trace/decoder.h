// Walks a trace buffer that the host has read back.
#pragma once

#include <stddef.h>

#include "et-trace/layout.h"

// The entry after `previous`, or the first if that is null. Null at the end.
static inline const struct trace_entry_header_t* Trace_Decode(const struct trace_buffer_std_header_t* buffer,
                                                              const struct trace_entry_header_t* previous) {
  const struct trace_string_t* const first = (const struct trace_string_t*)(buffer + 1);
  const uint64_t index = previous ? (uint64_t)((const struct trace_string_t*)previous - first) + 1 : 0;
  return index < buffer->claimed && index < buffer->capacity ? &first[index].header : NULL;
}
