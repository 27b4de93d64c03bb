// Makes trace entries. Each call does nothing unless the control block is enabled.
#pragma once

#include <stdarg.h>
#include <stdbool.h>

#include "et-trace/layout.h"

#define TRACE_SHIRE_MASK(hart) (1UL << (hart) / 64U)
#define TRACE_HART_MASK(hart) (1UL << (hart) % 64U)
#define TRACE_EVENT_STRING 1U
#define TRACE_EVENT_PMC 2U
#define TRACE_EVENT_MARKER 4U
#define TRACE_EVENT_ENABLE_ALL UINT32_MAX
#define TRACE_FILTER_STRING_MASK 0xffU
#define TRACE_FILTER_ENABLE_ALL UINT32_MAX

enum trace_enable { TRACE_ENABLE, TRACE_DISABLE };

typedef uint8_t trace_string_event_e;
enum trace_string_event {
  TRACE_EVENT_STRING_CRITICAL,
  TRACE_EVENT_STRING_ERROR,
  TRACE_EVENT_STRING_WARNING,
  TRACE_EVENT_STRING_INFO,
  TRACE_EVENT_STRING_DEBUG
};

struct __attribute__((aligned(64))) trace_control_block_t {
  void (*buffer_lock_acquire)(void);  // the firmware leaves these three null
  void (*buffer_lock_release)(void);
  void (*threshold_notify)(const struct trace_control_block_t*);
  uint64_t base_per_hart;
  uint32_t size_per_hart, offset_per_hart, threshold, event_mask, filter_mask;
  uint32_t threshold_data;  // here it counts how often the buffer was full
  uint8_t threshold_notified, enable, header;
};

#ifdef __cplusplus
extern "C" {
#endif
typedef struct trace_control_block_t* etsim_trace_t;

int32_t Trace_String(trace_string_event_e level, etsim_trace_t trace, const char* text);
__attribute__((format(printf, 3, 4))) int32_t Trace_Format_String(trace_string_event_e level,
                                                                  etsim_trace_t trace, const char* format,
                                                                  ...);
int32_t Trace_Format_String_V(trace_string_event_e level, etsim_trace_t trace, const char* format,
                              va_list values);

void Trace_PMC_Counters_Compute(etsim_trace_t trace);
void Trace_PMC_Counters_SC(etsim_trace_t trace);
void Trace_PMC_Counters_MS(etsim_trace_t trace, uint8_t memory_shire);
void Trace_PMC_Counter(etsim_trace_t trace, pmc_counter_e counter);

void Trace_Value_u64(etsim_trace_t trace, uint32_t tag, uint64_t value);
void Trace_Value_u32(etsim_trace_t trace, uint32_t tag, uint32_t value);
void Trace_Value_u16(etsim_trace_t trace, uint32_t tag, uint16_t value);
void Trace_Value_u8(etsim_trace_t trace, uint32_t tag, uint8_t value);
void Trace_Value_float(etsim_trace_t trace, uint32_t tag, float value);

void* Trace_Memory(etsim_trace_t trace, const uint8_t* place, uint32_t bytes);
void* Trace_Execution_Stack(etsim_trace_t trace, const struct dev_context_registers_t* registers);
void* Trace_Custom_Event(etsim_trace_t trace, uint32_t type, const uint8_t* payload, uint32_t bytes);
void Trace_User_Profile_Event(etsim_trace_t trace, uint16_t region, bool starts, const char* function,
                              uint32_t line, const char* name);
#ifdef __cplusplus
}
#endif
