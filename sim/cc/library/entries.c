// The trace entries other than text.
#include "entries.h"

#include "etsoc/isa/syscall.h"

void* etsim_new_entry(etsim_trace_t trace, trace_type_e type, uint64_t payload_bytes) {
  const uint64_t bytes = sizeof(struct trace_entry_header_t) + payload_bytes;
  const uint32_t start = trace->header == TRACE_STD_HEADER ? sizeof(struct trace_buffer_std_header_t)
                                                           : sizeof(struct trace_buffer_size_header_t);
  if (trace->enable != TRACE_ENABLE || start + bytes > trace->size_per_hart) return NULL;
  // As on the card, a full buffer starts again.
  if (trace->offset_per_hart + bytes > trace->size_per_hart) {
    trace->offset_per_hart = start;
    ++trace->threshold_data;
  }
  struct trace_entry_header_t* const header = (void*)(trace->base_per_hart + trace->offset_per_hart);
  trace->offset_per_hart += bytes;
  header->cycle = et_get_timestamp();
  header->payload_size = payload_bytes;
  header->hart_id = get_hart_id();
  header->type = type;
  return header;
}

#define NEW_ENTRY(name, type, more_bytes) \
  struct trace_##name##_t* const entry =  \
      etsim_new_entry(trace, TRACE_TYPE_##type, sizeof *entry - sizeof entry->header + (more_bytes))

static uint64_t bank_counter(unsigned counter) {
  return syscall(SYSCALL_PMC_SC_SAMPLE, get_shire_id(), get_neighborhood_id(), counter);
}

static uint64_t hart_counter(unsigned counter) { return pmu_core_counter_read_unpriv(counter); }

void Trace_PMC_Counters_Compute(etsim_trace_t trace) {
  NEW_ENTRY(pmc_counters_compute, PMC_COUNTERS_COMPUTE, 0);
  for (unsigned counter = HPM_COUNTER_3; entry != NULL && counter <= HPM_COUNTER_8; ++counter) {
    const uint64_t value = hart_counter(counter);
    et_memcpy((char*)entry + sizeof entry->header + counter * sizeof value, &value, sizeof value);
  }
}

void Trace_PMC_Counters_SC(etsim_trace_t trace) {
  NEW_ENTRY(pmc_counters_sc, PMC_COUNTERS_SC, 0);
  if (entry == NULL) return;
  entry->sc_pmc0 = bank_counter(PMU_SC_PMC0);
  entry->sc_pmc1 = bank_counter(PMU_SC_PMC1);
}

void Trace_PMC_Counters_MS(etsim_trace_t trace, uint8_t memory_shire) {
  NEW_ENTRY(pmc_counters_ms, PMC_COUNTERS_MS, 0);
  if (entry == NULL) return;
  entry->ms_pmc0 = syscall(SYSCALL_PMC_MS_SAMPLE, memory_shire, PMU_MS_PMC0, 0);
  entry->ms_pmc1 = syscall(SYSCALL_PMC_MS_SAMPLE, memory_shire, PMU_MS_PMC1, 0);
  entry->ms_id = memory_shire;
}

void Trace_PMC_Counter(etsim_trace_t trace, pmc_counter_e counter) {
  NEW_ENTRY(pmc_counter, PMC_COUNTER, 0);
  if (entry == NULL) return;
  entry->counter = counter;
  entry->value = counter < PMC_COUNTER_SHIRE_CACHE_CYCLE
                     ? hart_counter(counter)
                     : bank_counter(counter - PMC_COUNTER_SHIRE_CACHE_CYCLE);
}

#define VALUE_ENTRY(name, kind, type)                                      \
  void Trace_Value_##name(etsim_trace_t trace, uint32_t tag, type value) { \
    NEW_ENTRY(value_##name, VALUE_##kind, 0);                              \
    if (entry == NULL) return;                                             \
    entry->tag = tag;                                                      \
    entry->value = value;                                                  \
  }
VALUE_ENTRY(u64, U64, uint64_t)
VALUE_ENTRY(u32, U32, uint32_t)
VALUE_ENTRY(u16, U16, uint16_t)
VALUE_ENTRY(u8, U8, uint8_t)
VALUE_ENTRY(float, FLOAT, float)

void* Trace_Memory(etsim_trace_t trace, const uint8_t* place, uint32_t bytes) {
  NEW_ENTRY(memory, MEMORY, bytes);
  if (entry == NULL) return NULL;
  entry->src_addr = (uintptr_t)place;
  entry->size = bytes;
  et_memcpy(entry->data, place, bytes);
  return entry;
}

void* Trace_Execution_Stack(etsim_trace_t trace, const struct dev_context_registers_t* registers) {
  NEW_ENTRY(execution_stack, EXCEPTION, 0);
  if (entry != NULL) et_memcpy(&entry->registers, registers, sizeof *registers);
  return entry;
}

void* Trace_Custom_Event(etsim_trace_t trace, uint32_t type, const uint8_t* payload, uint32_t bytes) {
  NEW_ENTRY(custom_event, CUSTOM_EVENT, bytes);
  if (entry == NULL) return NULL;
  entry->custom_type = type;
  entry->payload_size = bytes;
  et_memcpy(entry->payload, payload, bytes);
  return entry;
}

void Trace_User_Profile_Event(etsim_trace_t trace, uint16_t region, bool starts, const char* function,
                              uint32_t line, const char* name) {
  NEW_ENTRY(user_profile_event, USER_PROFILE_EVENT, 0);
  if (entry == NULL) return;
  entry->func = (uintptr_t)function;
  entry->retiredInsts = hart_counter(HPM_COUNTER_4 + get_thread_id());
  entry->line_region_status = (uint64_t)line << 32 | (uint32_t)region << 16 | starts;
  entry->regionName = (uintptr_t)name;
}

void etsim_trace_registers(void) {
  uint64_t context[4 + TRACE_DEV_CONTEXT_GPRS];
  __asm__ volatile(
      ".irp place, 0, 8, 16, 24\nsd zero, \\place(%0)\n.endr\n"
      ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
      "sd x\\n, 24 + 8 * \\n(%0)\n.endr"
      :
      : "r"(context)
      : "memory");
  Trace_Execution_Stack(ETSIM_OWN_TRACE, (const struct dev_context_registers_t*)context);
}

// The host gets the entries when the launch ends, however it ends.
void et_trace_flush_buffer(void) { __asm__ volatile("fence" : : : "memory"); }
