// Where the firmware leaves each hart's control block for tracing.
#pragma once

#include "et-trace/encoder.h"

typedef struct umode_trace_control_block {
  struct trace_control_block_t cb;
} umode_trace_control_block_t;

#define CM_UMODE_TRACE_CB_BASEADDR UINT64_C(0x8004f23000)
#define CM_UMODE_TRACE_CB ((umode_trace_control_block_t*)CM_UMODE_TRACE_CB_BASEADDR)
#define GET_CB_INDEX(hart) ((hart) - (hart) / 2048U * 32U)
