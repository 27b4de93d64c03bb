// The trace entries that hold text.
#include "entries.h"

#define STB_SPRINTF_IMPLEMENTATION
#define STB_SPRINTF_STATIC
#define STB_SPRINTF_NOUNALIGNED  // else it reads past the end of a string
#include <stb_sprintf.h>

static bool wants_text(trace_string_event_e level, etsim_trace_t trace) {
  return trace->enable == TRACE_ENABLE && (trace->event_mask & TRACE_EVENT_STRING) != 0 &&
         (trace->filter_mask & TRACE_FILTER_STRING_MASK) >= level;
}

int32_t Trace_String(trace_string_event_e level, etsim_trace_t trace, const char* text) {
  if (!wants_text(level, trace)) return 0;
  size_t length = et_strlen(text);
  if (length >= TRACE_STRING_MAX_SIZE) length = TRACE_STRING_MAX_SIZE - 1;
  const size_t padded = length / 8 * 8 + 8;
  struct trace_string_t* const entry = etsim_new_entry(trace, TRACE_TYPE_STRING, padded);
  if (entry == NULL) return 0;
  et_memcpy(entry->string, text, length);
  et_memset(entry->string + length, 0, padded - length);
  return (int32_t)padded;
}

int32_t Trace_Format_String_V(trace_string_event_e level, etsim_trace_t trace, const char* format,
                              va_list values) {
  if (!wants_text(level, trace)) return 0;
  char text[TRACE_STRING_MAX_SIZE];
  stbsp_vsnprintf(text, sizeof text, format, values);
  return Trace_String(level, trace, text);
}

int32_t Trace_Format_String(trace_string_event_e level, etsim_trace_t trace, const char* format, ...) {
  if (!wants_text(level, trace)) return 0;
  va_list values;
  va_start(values, format);
  const int32_t bytes = Trace_Format_String_V(level, trace, format, values);
  va_end(values);
  return bytes;
}
