// The card's trace format, for kernels and for the host. Entries start on multiples of four bytes.
#pragma once

#include <stdint.h>

#define TRACE_MAGIC_HEADER 0x76543210
#define TRACE_VERSION_MAJOR 0
#define TRACE_VERSION_MINOR 6
#define TRACE_VERSION_PATCH 0
#define TRACE_STRING_MAX_SIZE 512
#define TRACE_DEV_CONTEXT_GPRS 31

typedef uint16_t trace_type_e;
enum trace_type {
  TRACE_TYPE_START,
  TRACE_TYPE_STRING = 0,
  TRACE_TYPE_PMC_COUNTER,
  TRACE_TYPE_PMC_COUNTERS_COMPUTE,
  TRACE_TYPE_PMC_COUNTERS_MEMORY,
  TRACE_TYPE_PMC_COUNTERS_SC,
  TRACE_TYPE_PMC_COUNTERS_MS,
  TRACE_TYPE_VALUE_U64,
  TRACE_TYPE_VALUE_U32,
  TRACE_TYPE_VALUE_U16,
  TRACE_TYPE_VALUE_U8,
  TRACE_TYPE_VALUE_FLOAT,
  TRACE_TYPE_MEMORY,
  TRACE_TYPE_EXCEPTION,
  TRACE_TYPE_CMD_STATUS,
  TRACE_TYPE_POWER_STATUS,
  TRACE_TYPE_CUSTOM_EVENT,
  TRACE_TYPE_USER_PROFILE_EVENT,
  TRACE_TYPE_END
};

enum trace_buffer_type { TRACE_MM_BUFFER, TRACE_CM_BUFFER, TRACE_SP_BUFFER, TRACE_CM_UMODE_BUFFER };
enum trace_header_type { TRACE_STD_HEADER, TRACE_SIZE_HEADER };

typedef uint8_t pmc_counter_e;
enum pmc_counter {
  PMC_COUNTER_HPMCOUNTER3,
  PMC_COUNTER_HPMCOUNTER4,
  PMC_COUNTER_HPMCOUNTER5,
  PMC_COUNTER_HPMCOUNTER6,
  PMC_COUNTER_HPMCOUNTER7,
  PMC_COUNTER_HPMCOUNTER8,
  PMC_COUNTER_SHIRE_CACHE_CYCLE,
  PMC_COUNTER_SHIRE_CACHE_1,
  PMC_COUNTER_SHIRE_CACHE_2
};

struct trace_version_t {
  uint16_t major, minor, patch;
};

// A buffer is cut into one part for each hart. The first part starts with this, and each other with the next.
// `data_size` counts the header too.
struct __attribute__((aligned(64))) trace_buffer_std_header_t {
  uint32_t magic_header;
  struct trace_version_t version;
  uint16_t type;
  uint32_t data_size;
  uint32_t sub_buffer_size;
  uint16_t sub_buffer_count;
};

struct trace_buffer_size_header_t {
  uint32_t data_size;
};

struct __attribute__((packed)) trace_entry_header_t {
  uint64_t cycle;
  uint32_t payload_size;
  uint16_t hart_id;
  trace_type_e type;
};

struct __attribute__((packed)) dev_context_registers_t {
  uint64_t epc, tval, status, cause;
  uint64_t gpr[TRACE_DEV_CONTEXT_GPRS];
};

#define ETSIM_TRACE_ENTRY(name, ...)                \
  struct __attribute__((packed)) trace_##name##_t { \
    struct trace_entry_header_t header;             \
    __VA_ARGS__;                                    \
  }

// clang-format off
ETSIM_TRACE_ENTRY(string, char string[]);
ETSIM_TRACE_ENTRY(memory, uint64_t src_addr, size; uint8_t data[]);
ETSIM_TRACE_ENTRY(custom_event, uint32_t custom_type, payload_size; uint8_t payload[]);
ETSIM_TRACE_ENTRY(execution_stack, struct dev_context_registers_t registers);
ETSIM_TRACE_ENTRY(pmc_counter, uint64_t value; uint8_t counter, pad[7]);
ETSIM_TRACE_ENTRY(pmc_counters_compute,
                  uint64_t hpmcounter3, hpmcounter4, hpmcounter5, hpmcounter6, hpmcounter7, hpmcounter8);
ETSIM_TRACE_ENTRY(pmc_counters_sc, uint64_t sc_pmc0, sc_pmc1);
ETSIM_TRACE_ENTRY(pmc_counters_ms, uint64_t ms_pmc0, ms_pmc1; uint8_t ms_id, pad[7]);
ETSIM_TRACE_ENTRY(user_profile_event, uint64_t func, retiredInsts, line_region_status, regionName);
ETSIM_TRACE_ENTRY(value_u64, uint32_t tag; uint64_t value; uint8_t pad[4]);
ETSIM_TRACE_ENTRY(value_u32, uint32_t tag, value);
ETSIM_TRACE_ENTRY(value_u16, uint32_t tag; uint16_t value; uint8_t pad[2]);
ETSIM_TRACE_ENTRY(value_u8, uint32_t tag; uint8_t value, pad[3]);
ETSIM_TRACE_ENTRY(value_float, uint32_t tag; float value);
// clang-format on
