// What the device headers have in common.
#pragma once

#include <stdint.h>

// The vendor's headers bring it along. It is the C library's, which kernels can do without.
#if __has_include(<inttypes.h>)
#include <inttypes.h>
#endif

// As GCC declares its own intrinsics, so that any function may call these.
#define ETSIM_DEVICE_INLINE extern inline __attribute__((gnu_inline, always_inline))

// The low `width` bits of a value, moved up to `position`.
#define ETSIM_FIELD(value, width, position) \
  (((uint64_t)(value) & ((UINT64_C(1) << (width)) - 1)) << (position))
#define ETSIM_LINE_BITS UINT64_C(0xffffffffffc0)

// As in the vendor's library, these do not keep the compiler from moving memory accesses across them.
#define ETSIM_WRITE_CSR(csr, value) __asm__ volatile("csrw " #csr ", %0" : : "r"((uint64_t)(value)))
#define ETSIM_READ_CSR(csr)                                 \
  __extension__({                                           \
    uint64_t etsim_value;                                   \
    __asm__ volatile("csrr %0, " #csr : "=r"(etsim_value)); \
    etsim_value;                                            \
  })
#define ETSIM_COMMAND(csr, value, stride)                                            \
  do {                                                                               \
    const uint64_t etsim_command = (value);                                          \
    register uint64_t etsim_stride __asm__("x31") = (stride);                        \
    __asm__ volatile("csrw " #csr ", %0" : : "r"(etsim_command), "r"(etsim_stride)); \
  } while (0)

// A command for `more` lines after the first, up to 15. `masked` applies tensor_mask.
#define ETSIM_ON_LINES(csr, masked, fields, address, more, stride, id)                                  \
  ETSIM_COMMAND(csr, ETSIM_FIELD(masked, 1, 63) | (fields) | ((address)&ETSIM_LINE_BITS) | (more) % 16, \
                ((stride)&ETSIM_LINE_BITS) | (id) % 2)
