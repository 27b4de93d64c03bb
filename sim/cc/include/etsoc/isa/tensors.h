// The tensor unit's commands. Counts of rows, columns and lines are given less one, as the unit takes them.
// The guard is that of ggml's own version of this header, so that a kernel may include both.
#ifndef __TENSORS_H
#define __TENSORS_H

#include <stdbool.h>

#include "etsim/inline.h"

#define QUANT_LAST_TRANS 0
#define QUANT_INT32_TO_FP32 1
#define QUANT_FP32_TO_INT32 2
#define QUANT_RELU 3
#define QUANT_INT32_ADD_ROW 4
#define QUANT_INT32_ADD_COL 5
#define QUANT_FP32_MUL_ROW 6
#define QUANT_FP32_MUL_COL 7
#define QUANT_SATINT8 8
#define QUANT_SATUINT8 9
#define QUANT_PACK_128B 10

typedef enum { FADD, FSUB, FMAX, FMIN, IADD, ISUB, IMAX, IMIN, FGET } reduce_transform_t;
#define TENSOR_REDUCE_OP_FADD 0
#define TENSOR_REDUCE_OP_FMAX 2
#define TENSOR_REDUCE_OP_FMIN 3
#define TENSOR_REDUCE_OP_IADD 4
#define TENSOR_REDUCE_OP_IMAX 6
#define TENSOR_REDUCE_OP_IMIN 7
#define TENSOR_REDUCE_OP_FGET 8

#define TENSOR_LOAD_WAIT_0 0
#define TENSOR_LOAD_WAIT_1 1
#define TENSOR_FMA_WAIT 7
#define TENSOR_STORE_WAIT 8
#define TENSOR_REDUCE_WAIT 9
#define TENSOR_QUANT_WAIT 10

// Bits of tensor_error.
#define TENSOR_ERROR_LOAD_TRANSFORM 1
#define TENSOR_ERROR_FCC_OVERFLOW 3
#define TENSOR_ERROR_SCP_DISABLED 4
#define TENSOR_ERROR_LOCKSW 5
#define TENSOR_ERROR_TL1_FMA 6
#define TENSOR_ERROR_MEM_FAULT 7
#define TENSOR_ERROR_STORE_COOP 8
#define TENSOR_ERROR_REDUCE 9

typedef struct et_tensor_load_conf {
  bool use_tmask, use_coop, use_tenb;
  uint64_t dst_start, transformation, rd_l2scp, addr, offset, num_lines, stride, id;
} et_tensor_load_conf_t;

typedef struct et_tensor_load_l2scp_conf {
  bool use_tmask;
  uint64_t dst_start, addr, num_lines, stride, id;
} et_tensor_load_l2scp_conf_t;

ETSIM_DEVICE_INLINE void tensor_wait(long event) {
  __asm__ volatile("csrw tensor_wait, %0" : : "r"(event) : "memory");
}

// The address loses its low six bits, here and in the other loads.
ETSIM_DEVICE_INLINE void tensor_load(bool masked, bool cooperates, uint64_t first_line, uint64_t transform,
                                     uint64_t to_ten_b, uint64_t address, uint64_t offset, uint64_t lines,
                                     uint64_t stride, uint64_t id) {
  const uint64_t how =
      ETSIM_FIELD(cooperates, 1, 62) | ETSIM_FIELD(transform, 3, 59) | ETSIM_FIELD(offset, 2, 4);
  const uint64_t where = ETSIM_FIELD(first_line, 6, 53) | ETSIM_FIELD(to_ten_b, 1, 52);
  ETSIM_ON_LINES(tensor_load, masked, how | where, address, lines, stride, id);
}

ETSIM_DEVICE_INLINE void et_tensor_load(et_tensor_load_conf_t* load) {
  tensor_load(load->use_tmask, load->use_coop, load->dst_start, load->transformation, load->use_tenb,
              load->addr, load->offset, load->num_lines, load->stride, load->id);
}

ETSIM_DEVICE_INLINE void tensor_load_setup_b(bool cooperates, uint64_t address, uint64_t lines,
                                             uint64_t stride, uint64_t id) {
  tensor_load(false, cooperates, 0, 0, 1, address, 0, lines, stride, id);
}

ETSIM_DEVICE_INLINE void et_tensor_load_l2scp(et_tensor_load_l2scp_conf_t* load) {
  const uint64_t where = ETSIM_FIELD(load->dst_start >> 2, 15, 48) | ETSIM_FIELD(load->dst_start, 2, 4);
  ETSIM_ON_LINES(0x85f, load->use_tmask, where, load->addr, load->num_lines, load->stride, load->id);
}

ETSIM_DEVICE_INLINE void tensor_store_scp(uint64_t line_step, uint64_t first_line, uint64_t rows,
                                          uint64_t address, uint64_t stride) {
  const uint64_t from =
      ETSIM_FIELD(line_step, 2, 62) | ETSIM_FIELD(first_line, 6, 56) | ETSIM_FIELD(1, 1, 48);
  ETSIM_COMMAND(tensor_store, from | ETSIM_FIELD(rows, 4, 51) | (address & ETSIM_LINE_BITS),
                stride & ETSIM_LINE_BITS);
}

ETSIM_DEVICE_INLINE void tensor_store(uint64_t register_step, uint64_t first_register, uint64_t columns,
                                      uint64_t rows, uint64_t address, uint64_t partners, uint64_t stride) {
  const uint64_t from = ETSIM_FIELD(register_step, 2, 62) | ETSIM_FIELD(first_register, 5, 57);
  const uint64_t shape =
      ETSIM_FIELD(columns, 2, 55) | ETSIM_FIELD(rows, 4, 51) | ETSIM_FIELD(partners, 2, 49);
  ETSIM_COMMAND(tensor_store, from | shape | (address & UINT64_C(0xfffffffffff0)),
                stride & UINT64_C(0xffffffffff0));
}

ETSIM_DEVICE_INLINE void tensor_fma(bool masked, uint64_t b_columns, uint64_t a_rows, uint64_t a_columns,
                                    uint64_t a_offset, bool to_registers, bool b_is_unsigned,
                                    bool a_is_unsigned, bool from_ten_b, uint64_t b_line, uint64_t a_line,
                                    uint64_t type, bool is_first) {
  const uint64_t shape = ETSIM_FIELD(masked, 1, 63) | ETSIM_FIELD(b_columns, 2, 55) |
                         ETSIM_FIELD(a_rows, 4, 51) | ETSIM_FIELD(a_columns, 4, 47);
  const uint64_t a =
      ETSIM_FIELD(a_offset, 4, 43) | ETSIM_FIELD(a_is_unsigned, 1, 22) | ETSIM_FIELD(a_line, 8, 4);
  const uint64_t b =
      ETSIM_FIELD(b_is_unsigned, 1, 21) | ETSIM_FIELD(from_ten_b, 1, 20) | ETSIM_FIELD(b_line, 8, 12);
  ETSIM_WRITE_CSR(tensor_fma,
                  shape | a | b | ETSIM_FIELD(to_registers, 1, 23) | ETSIM_FIELD(type, 3, 1) | is_first);
}

// The steps are applied from the last argument to the first.
ETSIM_DEVICE_INLINE void tensor_quant(uint64_t first_register, uint64_t columns, uint64_t rows, uint64_t line,
                                      uint64_t step9, uint64_t step8, uint64_t step7, uint64_t step6,
                                      uint64_t step5, uint64_t step4, uint64_t step3, uint64_t step2,
                                      uint64_t step1, uint64_t step0) {
#define ETSIM_STEP(n) ETSIM_FIELD(step##n, 4, 4 * (n))
  const uint64_t steps = ETSIM_STEP(0) | ETSIM_STEP(1) | ETSIM_STEP(2) | ETSIM_STEP(3) | ETSIM_STEP(4) |
                         ETSIM_STEP(5) | ETSIM_STEP(6) | ETSIM_STEP(7) | ETSIM_STEP(8) | ETSIM_STEP(9);
  ETSIM_WRITE_CSR(tensor_quant, ETSIM_FIELD(first_register, 5, 57) | ETSIM_FIELD(columns, 2, 55) |
                                    ETSIM_FIELD(rows, 4, 51) | ETSIM_FIELD(line, 6, 45) | steps);
}

// The actions are 0 to send, 1 to receive, and 2 and 3 for a level of a tree's broadcast and reduction.
ETSIM_DEVICE_INLINE uint64_t etsim_reduce(uint64_t first_register, uint64_t operation, uint64_t registers,
                                          uint64_t partner, uint64_t action) {
  return ETSIM_FIELD(first_register, 5, 57) | ETSIM_FIELD(operation, 4, 24) | ETSIM_FIELD(registers, 8, 16) |
         ETSIM_FIELD(partner, 13, 3) | action % 4;
}

ETSIM_DEVICE_INLINE void tensor_reduce(uint64_t first_register, uint64_t operation, uint64_t registers,
                                       uint64_t partner, uint64_t action) {
  ETSIM_WRITE_CSR(tensor_reduce, etsim_reduce(first_register, operation, registers, partner, action));
}

ETSIM_DEVICE_INLINE void tensor_reduce_send(uint64_t first_register, uint64_t registers, uint64_t partner) {
  tensor_reduce(first_register, 0, registers, partner, 0);
}

ETSIM_DEVICE_INLINE void tensor_reduce_recv(uint64_t first_register, uint64_t operation, uint64_t registers,
                                            uint64_t partner) {
  tensor_reduce(first_register, operation, registers, partner, 1);
}

ETSIM_DEVICE_INLINE void tensor_broadcast(uint64_t first_register, uint64_t operation, uint64_t registers,
                                          uint64_t level) {
  tensor_reduce(first_register, operation, registers, level % 16, 2);
}

ETSIM_DEVICE_INLINE void tensor_reduce_auto(uint64_t first_register, uint64_t operation, uint64_t registers,
                                            uint64_t level) {
  tensor_reduce(first_register, operation, registers, level % 16, 3);
}

ETSIM_DEVICE_INLINE void tensor_reduce_autopair(uint64_t first_register, uint64_t operation,
                                                uint64_t registers, uint64_t first_level, uint64_t last_level,
                                                uint64_t action) {
  tensor_reduce(first_register, operation, registers, ETSIM_FIELD(last_level, 4, 4) | first_level % 16,
                action);
}

// These two go through f0.
ETSIM_DEVICE_INLINE float tensor_reduce_float(float value, uint64_t operation, uint64_t registers,
                                              uint64_t partner, uint64_t action) {
  const uint64_t command = etsim_reduce(0, operation, registers, partner, action);
  register float in_f0 __asm__("f0") = value;
  __asm__ volatile("csrw tensor_reduce, %1" : "+f"(in_f0) : "r"(command));
  return in_f0;
}

ETSIM_DEVICE_INLINE uint32_t tensor_reduce_uint32(uint32_t value, uint64_t operation, uint64_t partner,
                                                  uint64_t action) {
  __asm__ volatile("fmv.w.x f0, %0\ncsrw tensor_reduce, %1\nfmv.x.w %0, f0"
                   : "+&r"(value)
                   : "r"(etsim_reduce(0, operation, 1, partner, action))
                   : "f0");
  return value;
}

ETSIM_DEVICE_INLINE void tensor_mask(uint64_t unused __attribute__((unused)), uint64_t rows) {
  ETSIM_WRITE_CSR(tensor_mask, (uint16_t)rows);
}
ETSIM_DEVICE_INLINE void tensor_coop(uint64_t partners) { ETSIM_WRITE_CSR(tensor_coop, partners); }
ETSIM_DEVICE_INLINE uint64_t get_tensor_mask(void) { return ETSIM_READ_CSR(tensor_mask); }
ETSIM_DEVICE_INLINE unsigned long get_tensor_error(void) { return ETSIM_READ_CSR(tensor_error); }

ETSIM_DEVICE_INLINE void convolution_ctrl(uint64_t row, uint64_t column) {
  ETSIM_WRITE_CSR(0x803, ETSIM_FIELD(row, 16, 32) | (uint16_t)column);
}

ETSIM_DEVICE_INLINE void convolution_size(uint64_t row_step, uint64_t rows, uint64_t column_step,
                                          uint64_t columns) {
  ETSIM_WRITE_CSR(0x802, ETSIM_FIELD(row_step, 8, 56) | ETSIM_FIELD(rows, 16, 32) |
                             ETSIM_FIELD(column_step, 8, 24) | (uint16_t)columns);
}

// These take a register by its number.
#define mask_set(mask, bits) __asm__ volatile("mov.m.x m" #mask ", zero, %0" : : "n"(bits))
#define flw_ps(number, place) __asm__ volatile("flw.ps f" #number ", 0(%0)" : : "r"(place))
#define fsw_ps(number, place) __asm__ volatile("fsw.ps f" #number ", 0(%0)" : : "r"(place) : "memory")

#endif
