// Trace entries of the running hart.
#pragma once

#include "etsoc/isa/hart.h"
#include "trace/trace_umode_cb.h"

#ifdef __cplusplus
extern "C" {
#endif
void et_trace_flush_buffer(void);
void etsim_trace_registers(void);
#ifdef __cplusplus
}
#endif

#define ETSIM_OWN_TRACE (&CM_UMODE_TRACE_CB[GET_CB_INDEX(get_hart_id())].cb)

// Like the vendor's, these are blocks, which need no semicolon.
#define ETSIM_ON_HART(hart, call)      \
  {                                    \
    if ((hart) == get_hart_id()) call; \
  }
#define et_trace_pmc_compute(hart) ETSIM_ON_HART(hart, Trace_PMC_Counters_Compute(ETSIM_OWN_TRACE))
#define et_trace_pmc_sc(hart) ETSIM_ON_HART(hart, Trace_PMC_Counters_SC(ETSIM_OWN_TRACE))
#define et_trace_pmc_ms(hart, shire) ETSIM_ON_HART(hart, Trace_PMC_Counters_MS(ETSIM_OWN_TRACE, shire))
#define et_trace_memory(place, bytes) \
  { Trace_Memory(ETSIM_OWN_TRACE, place, bytes); }
#define et_trace_user_profile_event(region, starts, function, line, name) \
  { Trace_User_Profile_Event(ETSIM_OWN_TRACE, region, starts, function, line, name); }
#define et_trace_register()                                                              \
  {                                                                                      \
    Trace_Format_String(0, ETSIM_OWN_TRACE, "registers at %s:%d\n", __FILE__, __LINE__); \
    etsim_trace_registers();                                                             \
  }
