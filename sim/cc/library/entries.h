// Room in a hart's trace buffer.
#pragma once

#include "etsoc/common/utils.h"

// An entry with its header filled in, or null if tracing is off or it can never fit.
void* etsim_new_entry(etsim_trace_t trace, trace_type_e type, uint64_t payload_bytes);
