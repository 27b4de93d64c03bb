// The buffer that et_printf fills, for kernels and for the host. The names are the vendor's; the layout is
// not.
#pragma once

#include <stdint.h>

enum { TRACE_TYPE_STRING = 1 };

// Each field has a cache line to itself, since one is atomic and the other is read through the caches.
struct trace_buffer_std_header_t {
  uint64_t claimed;  // entries that harts have asked for
  uint64_t rest_of_first_line[7];
  uint64_t capacity;  // entries that follow the header
  uint64_t rest_of_second_line[7];
};

struct trace_entry_header_t {
  uint16_t hart_id;
  uint16_t type;
};

// Whole cache lines, so that no two harts write to one.
struct trace_string_t {
  struct trace_entry_header_t header;
  char string[508];
};
