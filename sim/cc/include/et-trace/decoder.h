// Walks a trace buffer that the host has read back.
#pragma once

#include <stddef.h>

#include "et-trace/layout.h"

// The entry after `previous`, or the first if that is null. Null at the end.
static inline const struct trace_entry_header_t* Trace_Decode(const struct trace_buffer_std_header_t* buffer,
                                                              const struct trace_entry_header_t* previous) {
  if (buffer == NULL || buffer->magic_header != TRACE_MAGIC_HEADER) return NULL;
  const char* const start = (const char*)buffer;
  const size_t parts = buffer->sub_buffer_count;
  size_t part =
      previous != NULL && parts > 1 ? (size_t)((const char*)previous - start) / buffer->sub_buffer_size : 0;
  const char* next =
      previous != NULL ? (const char*)(previous + 1) + previous->payload_size : start + sizeof *buffer;
  for (;;) {
    const char* const header = start + part * buffer->sub_buffer_size;
    const uint32_t used =
        part == 0 ? buffer->data_size : ((const struct trace_buffer_size_header_t*)header)->data_size;
    if (next < header + used) return (const struct trace_entry_header_t*)next;
    if (++part >= parts) return NULL;
    next = header + buffer->sub_buffer_size + sizeof(struct trace_buffer_size_header_t);
  }
}
