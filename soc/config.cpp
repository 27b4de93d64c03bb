#include "soc/config.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <stdexcept>

#include "soc/memory_map.hpp"

namespace etsim::soc {
namespace {

using enum Provenance;

constexpr std::array<std::string_view, 2> kMemoryModels{"chip", "flat"};

constexpr ConfigKey power_of_two(ConfigKey key) {
  key.power_of_two = true;
  return key;
}

// A seed draws for these in order, so one more would give every seed another meaning.
constexpr ConfigKey timing(ConfigKey key) {
  key.perturbed = true;
  return key;
}

#define KEY(path) #path, [](Config & config) -> uint32_t& { return config.path; }
constexpr auto kKeys = std::to_array<ConfigKey>({
    {KEY(clock.minion_mhz), 100, 2000, measured, "clock of the minions and the shire caches"},
    {KEY(clock.mesh_mhz), 100, 2000, measured, "clock of the mesh"},
    {KEY(chip.shires), 1, 32, documented, "shires that run kernels; L3 and DRAM stay whole"},
    {KEY(chip.window_cycles), 1, 32, inferred,
     "most cycles that a minion runs before its neighbours; cut to the shortest latency between them"},
    timing({KEY(core.float_cycles), 5, 7, rtl, "latency of the multiply-add unit"}),
    timing({KEY(core.short_float_cycles), 1, 4, rtl, "latency of moves, swizzles and packed integer logic"}),
    timing({KEY(core.mask_cycles), 1, 16, rtl, "latency of a mask write"}),
    timing({KEY(core.float_to_int_cycles), 5, 16, rtl,
            "latency from a float register to an integer or mask one"}),
    timing({KEY(core.multiply_word_cycles), 5, 200, rtl, "latency and interval of mulw"}),
    timing({KEY(core.multiply_cycles), 5, 200, rtl,
            "latency and interval of mul; the unsigned high products take one more"}),
    timing({KEY(core.divide_word_cycles), 5, 200, rtl, "latency and interval of 32-bit division"}),
    timing({KEY(core.divide_cycles), 5, 200, rtl, "latency and interval of 64-bit division"}),
    timing({KEY(core.barrier_cycles), 5, 200, inferred, "latency of a fast local barrier"}),
    timing({KEY(core.barrier_interval), 0, 32, fitted, "cycles between two arrivals at a shire's barriers"}),
    timing({KEY(core.system_call_cycles), 14, 100'000, inferred,
            "the firmware's entry and exit for a system call"}),
    timing({KEY(icache.fetch_cycles), 1, 12, rtl, "from a fetch that hits the L0 to its bytes"}),
    {KEY(icache.l0_lines), 4, 64, documented, "lines of the L0 that four minions share"},
    power_of_two({KEY(icache.kib), 1, 1024, documented, "size of a neighbourhood's I-cache"}),
    timing({KEY(icache.hit_cycles), 1, 100, documented, "latency and interval of an I-cache hit"}),
    power_of_two({KEY(l1.hart_bytes), 256, 32'768, documented,
                  "one hart's share of the L1 at launch, an eighth of the whole"}),
    {KEY(l1.miss_handlers), 2, 8, documented, "lines that a minion can have in flight"},
    {KEY(l1.replay_entries), 4, 16, documented, "accesses that can wait for a line"},
    {KEY(l1.tensor_lines), 1, 16, rtl, "lines in flight for each kind of tensor load"},
    timing({KEY(neighbourhood.request_cycles), 1, 100, documented, "from a minion to a bank"}),
    timing({KEY(neighbourhood.response_cycles), 1, 100, measured, "from a bank to a minion"}),
    timing({KEY(neighbourhood.register_cycles), 1, 1000, fitted,
            "a write or read of the shire's credit and barrier registers"}),
    timing({KEY(neighbourhood.neighbour_message_cycles), 8, 1000, fitted,
            "a tensor message between directly linked minions"}),
    timing({KEY(neighbourhood.message_cycles), 8, 1000, fitted, "a tensor message inside a shire"}),
    timing({KEY(neighbourhood.remote_message_cycles), 8, 1000, fitted,
            "a tensor message to another shire, without the mesh"}),
    power_of_two({KEY(l2.kib), 64, 16'384, documented, "a shire's L2"}),
    {KEY(l2.scratchpad_kib), 64, 8192, documented, "a shire's scratchpad"},
    {KEY(l2.read_buffer_lines), 0, 16, documented, "lines in each bank's read buffer"},
    timing({KEY(l2.read_buffer_cycles), 1, 100, documented,
            "latency of a read-buffer hit, and of passing on a reply from the mesh"}),
    timing({KEY(l2.hit_cycles), 1, 200, documented, "latency of the array"}),
    timing({KEY(l2.miss_cycles), 1, 200, measured, "from the bank to the mesh"}),
    timing({KEY(l2.remote_scratchpad_cycles), 1, 200, measured,
            "latency of the array for another shire, beyond the mesh"}),
    timing({KEY(l2.read_interval), 1, 32, documented,
            "cycles for which a read of the array holds its sub-bank"}),
    timing(
        {KEY(l2.write_interval), 1, 32, inferred, "cycles for which a write or a fill holds its sub-bank"}),
    timing({KEY(l2.atomic_interval), 1, 100, measured, "cycles for which an atomic holds its sub-bank"}),
    {KEY(l2.queue_entries), 1, 1024, documented,
     "requests of its own shire that a bank can have outstanding"},
    {KEY(l2.coalescing_lines), 1, 256, documented,
     "partly written lines of tensor stores that a bank gathers"},
    power_of_two({KEY(l3.kib), 64, 16'384, documented, "a shire's slice of the L3"}),
    timing({KEY(l3.hit_cycles), 1, 200, measured, "latency of a hit at the home, beyond the mesh"}),
    timing({KEY(l3.miss_cycles), 1, 200, documented, "what a miss adds at the home"}),
    {KEY(l3.queue_entries), 1, 1024, documented, "misses that a bank can have outstanding for the mesh"},
    timing({KEY(mesh.hop_cycles), 1, 100, measured, "mesh cycles for one hop"}),
    timing({KEY(mesh.crossing_cycles), 1, 100, measured, "mesh cycles to enter and leave the mesh"}),
    {KEY(mesh.link_bytes), 16, 1024, measured, "bytes that a link's four lanes carry in a mesh cycle"},
    timing({KEY(dram.controller_ps), 0, 1'000'000, measured, "latency of a memory shire's controller"}),
    timing({KEY(dram.burst_ps), 500, 100'000, documented, "a line's two bursts"}),
    timing({KEY(dram.activate_ps), 0, 100'000, documented, "tRCD"}),
    timing({KEY(dram.precharge_ps), 0, 100'000, documented, "tRP"}),
    timing({KEY(dram.row_open_ps), 0, 200'000, documented, "tRAS"}),
    timing({KEY(dram.read_ps), 0, 100'000, documented, "read latency"}),
    timing({KEY(dram.line_interval_ps), 500, 100'000, fitted,
            "time for which a line holds its channel; the sources do not explain why it exceeds the bursts"}),
    timing(
        {KEY(dram.turnaround_ps), 0, 100'000, documented, "what a channel loses between a write and a read"}),
    timing({KEY(dram.refresh_ps), 0, 1'000'000, documented, "length of a refresh"}),
    timing({KEY(dram.refresh_interval_ps), 2'000'000, 100'000'000, documented, "time between refreshes"}),
    {KEY(memory.model), 0, 1, documented, "what lies below the L1: the chip, or the RTL bench's flat memory",
     kMemoryModels},
    timing({KEY(memory.flat_cycles), 8, 10'000, fitted, "latency of the flat memory"}),
    {KEY(host.launch_first_shire_ns), 0, 100'000'000, measured, "cost of a queued launch on one shire"},
    {KEY(host.launch_all_shires_ns), 0, 100'000'000, measured, "cost of a queued launch on 32 shires"},
    {KEY(host.launch_wait_ns), 0, 100'000'000, measured, "what a launch costs more if the host waits for it"},
    {KEY(host.copy_setup_ns), 0, 100'000'000, measured, "fixed cost of a copy to or from the card"},
    {KEY(host.copy_in_mb_per_s), 1, 1'000'000, measured, "rate of a staged copy to the card"},
    {KEY(host.copy_out_mb_per_s), 1, 1'000'000, inferred, "rate of a staged copy from the card"},
    {KEY(placement.code_bytes), 0, 63, documented, "fetch code as if so many dead bytes lay before it"},
    {KEY(placement.heap_lines), 0, 65'536, documented, "unused lines before the first allocation"},
    // A request leaves its minion 5 cycles after its cause at the soonest, and a write-back before the fill.
    {KEY(l1.mark_dirty_cycles), 1, 16, rtl, "for which a store to a clean line holds a miss handler"},
    {KEY(l1.write_back_cycles), 5, 13, rtl, "from a miss to the write of the line that it displaces"},
    {KEY(l1.write_back_interval), 1, 100, rtl, "between two misses that displace dirty lines"},
    {KEY(cache_op.start_cycles), 1, 100, rtl, "from a flush, evict or prefetch to its first line"},
    {KEY(cache_op.absent_line_cycles), 5, 100, rtl, "a flush or evict of a line that the L1 lacks"},
    {KEY(cache_op.clean_line_cycles), 5, 100, rtl, "the same for a clean line"},
    {KEY(cache_op.dirty_line_cycles), 14, 100, rtl, "the same for a dirty line"},
    {KEY(cache_op.prefetch_line_cycles), 1, 100, rtl, "between a prefetch's lines"},
    {KEY(cache_op.retry_cycles), 1, 100, inferred, "until a line whose set is busy is tried again"},
    {KEY(cache_op.end_cycles), 1, 100, rtl, "from the last line to the hart's next instruction"},
    {KEY(cache_op.reply_cycles), 1, 100, inferred, "from the last reply to the end of a wait"},
    {KEY(tensor.float_fma_cycles), 10, 200, rtl, "what a float FMA and its wait add to its steps"},
    {KEY(tensor.integer_fma_cycles), 10, 200, rtl, "the same for an int8 FMA"},
    {KEY(tensor.quant_cycles), 10, 200, inferred, "the same for a quant"},
    {KEY(tensor.quant_step_cycles), 1, 100, inferred, "least time between a quant's steps"},
    {KEY(tensor.load_start_cycles), 5, 100, rtl, "from a load to its first request"},
    {KEY(tensor.load_interval), 1, 100, rtl, "between a load's requests"},
    {KEY(tensor.store_start_cycles), 5, 100, rtl, "from a store to its first row"},
    {KEY(tensor.store_line_interval), 1, 100, rtl, "between a store's rows of 64 bytes"},
    {KEY(tensor.store_part_interval), 1, 100, inferred, "between its shorter rows"},
    {KEY(tensor.store_restart_cycles), 5, 100, rtl, "from an acknowledgement to the row that waited for it"},
    {KEY(tensor.store_end_cycles), 1, 100, rtl, "from the last acknowledgement to the end of a wait"},
    {KEY(tensor.message_interval), 1, 100, inferred, "between the registers of a send"},
    {KEY(l2.reads_per_cycle), 1, 4, measured, "reads of the array that a shire's own minions get in a cycle"},
    {KEY(buffers.bank_entries), 1, 1024, fitted,
     "requests that wait for a full bank before they hold up those for the others"},
    {KEY(buffers.port_entries), 1, 1024, rtl,
     "requests between the banks and one lane of the mesh, either way"},
    {KEY(buffers.link_entries), 1, 1024, inferred, "requests on one lane of a link, and in its buffer"},
    {KEY(dram.write_recovery_ps), 0, 200'000, documented, "from a write to the closing of its row"},
    {KEY(dram.queue_entries), 1, 256, fitted,
     "lines to read that a channel's controller chooses from, and lines to write"},
    {KEY(dram.batch_lines), 1, 256, fitted, "most writes that share one turn of the bus"},
    {KEY(host.argument_copy_ns), 0, 100'000'000, inferred,
     "what a launch costs more if its arguments exceed 128 bytes"},
    {KEY(host.firmware_lines), 0, 64, fitted,
     "lines of the L3 that the firmware dirties for each hart of a launch"},
});
#undef KEY
static_assert(sizeof(Config) == kKeys.size() * sizeof(uint32_t), "a value has no key");

}  // namespace

std::span<const ConfigKey> config_keys() { return kKeys; }

double Config::peak_dram_lines_per_cycle() const {
  const double working = 1 - static_cast<double>(dram.refresh_ps) / dram.refresh_interval_ps;
  return working * 2 * kMemoryShires * 1e6 / dram.line_interval_ps / clock.minion_mhz;
}

void validate(const Config& config) {
  Config copy = config;
  for (const ConfigKey& key : kKeys) {
    const uint32_t value = key.value(copy);
    if (value < key.minimum || value > key.maximum) {
      throw std::invalid_argument(
          fmt::format("{} must be from {} to {}, not {}", key.name, key.minimum, key.maximum, value));
    }
    if (key.power_of_two && !std::has_single_bit(value)) {
      throw std::invalid_argument(fmt::format("{} must be a power of two, not {}", key.name, value));
    }
  }
}

}  // namespace etsim::soc
