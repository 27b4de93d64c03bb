// The timing model's constants, but for the pipeline's depths. `config_keys()` gives each its name, range and
// source.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace etsim::soc {

enum MemoryModel : uint32_t { kChipMemory, kFlatMemory };

struct Config {
  struct Clock {
    uint32_t minion_mhz = 600;
    uint32_t mesh_mhz = 400;
  } clock;
  struct Chip {
    uint32_t shires = 32;
    uint32_t window_cycles = 32;
  } chip;
  struct Core {
    uint32_t float_cycles = 7;
    uint32_t short_float_cycles = 2;
    uint32_t mask_cycles = 5;
    uint32_t float_to_int_cycles = 9;
    uint32_t multiply_word_cycles = 6;
    uint32_t multiply_cycles = 10;
    uint32_t divide_word_cycles = 38;
    uint32_t divide_cycles = 70;
    uint32_t barrier_cycles = 12;
    uint32_t barrier_interval = 3;
    uint32_t system_call_cycles = 200;
  } core;
  struct Icache {
    uint32_t fetch_cycles = 7;
    uint32_t l0_lines = 16;
    uint32_t kib = 32;
    uint32_t hit_cycles = 10;
  } icache;
  struct L1 {
    uint32_t hart_bytes = 512;
    uint32_t miss_handlers = 2;
    uint32_t replay_entries = 8;
    uint32_t tensor_lines = 4;
    uint32_t mark_dirty_cycles = 4;
    uint32_t write_back_cycles = 11;
    uint32_t write_back_interval = 9;
  } l1;
  struct Neighbourhood {
    uint32_t request_cycles = 6;
    uint32_t response_cycles = 8;
    uint32_t register_cycles = 36;
    uint32_t neighbour_message_cycles = 33;
    uint32_t message_cycles = 56;
    uint32_t remote_message_cycles = 56;
  } neighbourhood;
  struct L2 {
    uint32_t kib = 512;
    uint32_t scratchpad_kib = 2560;
    uint32_t read_buffer_lines = 8;
    uint32_t read_buffer_cycles = 10;
    uint32_t hit_cycles = 21;
    uint32_t miss_cycles = 16;
    uint32_t remote_scratchpad_cycles = 12;
    uint32_t read_interval = 2;
    uint32_t write_interval = 4;
    uint32_t atomic_interval = 10;
    uint32_t queue_entries = 43;
    uint32_t coalescing_lines = 32;
    uint32_t reads_per_cycle = 2;
  } l2;
  struct L3 {
    uint32_t kib = 1024;
    uint32_t hit_cycles = 22;
    uint32_t miss_cycles = 12;
    uint32_t queue_entries = 21;
  } l3;
  struct Mesh {
    uint32_t hop_cycles = 4;
    uint32_t crossing_cycles = 12;
    uint32_t link_bytes = 230;
  } mesh;
  struct Dram {
    uint32_t controller_ps = 25'000;
    uint32_t burst_ps = 8600;
    uint32_t activate_ps = 18'200;
    uint32_t precharge_ps = 18'200;
    uint32_t row_open_ps = 42'900;
    uint32_t read_ps = 19'300;
    uint32_t line_interval_ps = 12'000;
    uint32_t turnaround_ps = 22'000;
    uint32_t refresh_ps = 280'700;
    uint32_t refresh_interval_ps = 3'876'000;
    uint32_t write_recovery_ps = 32'200;
    uint32_t queue_entries = 5;
    uint32_t batch_lines = 3;

    // In lines read. It takes a share of turning the bus round and back, in a batch of average length.
    double cost_of_write() const {
      return 1 + 2.0 * turnaround_ps / line_interval_ps / ((1 + batch_lines) / 2.0);
    }
  } dram;
  struct Memory {
    uint32_t model = kChipMemory;
    uint32_t flat_cycles = 35;
  } memory;
  struct Host {
    uint32_t launch_first_shire_ns = 92'200;
    uint32_t launch_all_shires_ns = 103'700;
    uint32_t launch_wait_ns = 461'300;
    uint32_t copy_setup_ns = 125'000;
    uint32_t copy_in_mb_per_s = 7150;
    uint32_t copy_out_mb_per_s = 7150;
    uint32_t argument_copy_ns = 7500;
    uint32_t firmware_lines = 26;

    uint64_t copy_picoseconds(uint64_t bytes, bool to_card) const {
      return uint64_t{copy_setup_ns} * 1000 +
             bytes * 1'000'000 / (to_card ? copy_in_mb_per_s : copy_out_mb_per_s);
    }
  } host;
  struct Placement {
    uint32_t code_bytes = 0;
    uint32_t heap_lines = 0;
  } placement;
  struct CacheOp {
    uint32_t start_cycles = 5;
    uint32_t absent_line_cycles = 5;
    uint32_t clean_line_cycles = 6;
    uint32_t dirty_line_cycles = 14;
    uint32_t prefetch_line_cycles = 3;
    uint32_t retry_cycles = 4;
    uint32_t end_cycles = 2;
    uint32_t reply_cycles = 6;
  } cache_op;
  struct Tensor {
    uint32_t float_fma_cycles = 18;
    uint32_t integer_fma_cycles = 14;
    uint32_t quant_cycles = 17;
    uint32_t quant_step_cycles = 9;
    uint32_t load_start_cycles = 11;
    uint32_t load_interval = 3;
    uint32_t store_start_cycles = 14;
    uint32_t store_line_interval = 7;
    uint32_t store_part_interval = 4;
    uint32_t store_restart_cycles = 8;
    uint32_t store_end_cycles = 6;
    uint32_t message_interval = 3;
  } tensor;
  struct Buffers {
    uint32_t bank_entries = 4;
    uint32_t port_entries = 8;
    uint32_t link_entries = 6;
  } buffers;

  double peak_dram_lines_per_cycle() const;  // between refreshes
};

enum class Provenance : uint8_t { documented, rtl, measured, inferred, fitted };

struct ConfigKey {
  std::string_view name;  // "clock.minion_mhz"
  uint32_t& (*value)(Config&);
  uint32_t minimum;
  uint32_t maximum;
  Provenance provenance;
  std::string_view meaning;
  std::span<const std::string_view> choices = {};  // if any, the value is an index into these
  bool power_of_two = false;
  bool perturbed = false;  // `perturb` scales it
};

std::span<const ConfigKey> config_keys();

// Throws std::invalid_argument, naming the key, for a value out of range or a combination that cannot be.
void validate(const Config& config);

}  // namespace etsim::soc
