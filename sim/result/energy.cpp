#include "sim/result/energy.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "sim/text/tsv.hpp"
#include "soc/memory_map.hpp"

namespace etsim::sim {
namespace {

using soc::Counter;

// One event costs `units` times a row of the table. A row for a level of memory covers the whole path
// from that level, so the `nearer` level, whose own counter has seen the same access, is taken off.
struct Term {
  Counter counter;
  std::string_view row;
  unsigned units = 1;
  std::string_view nearer = {};
};

constexpr std::array kTerms{
    Term{Counter::integer_ops, "op.alu"},
    Term{Counter::taken_branches, "op.taken"},
    Term{Counter::multiplies, "op.mul"},
    Term{Counter::divides, "op.div"},
    Term{Counter::csr_ops, "op.csr"},
    Term{Counter::scalar_float_ops, "op.fmadd.s"},
    Term{Counter::packed_float_ops, "op.fmadd.ps"},
    Term{Counter::packed_short_ops, "op.swizzle"},
    Term{Counter::float_to_int_ops, "op.fp2int"},
    Term{Counter::transcendentals, "op.fexp"},
    Term{Counter::scalar_accesses, "op.ld"},
    Term{Counter::packed_accesses, "op.flw.ps"},
    Term{Counter::gathers, "op.gather"},
    Term{Counter::bypassing_accesses, "op.flwl.ps", 1, "mem.l1.fill"},
    Term{Counter::tensor_fp32_macs, "tn.fp32"},
    Term{Counter::tensor_fp16_macs, "tn.fp16"},
    Term{Counter::tensor_int8_macs, "tn.int8"},
    Term{Counter::read_buffer_hits, "mem.l1.fill"},
    Term{Counter::l2_hits, "mem.l1.fill"},
    Term{Counter::l2_misses, "mem.l1.fill"},
    Term{Counter::scratchpad_reads, "mem.l1.fill"},
    Term{Counter::l2_writes, "mem.scp.write", soc::kLineBytes},
    Term{Counter::scratchpad_writes, "mem.scp.write", soc::kLineBytes},
    Term{Counter::l3_hits, "mem.l3", soc::kLineBytes, "mem.l2"},
    Term{Counter::l3_misses, "mem.l3", soc::kLineBytes, "mem.l2"},
    Term{Counter::l3_writes, "mem.l3", soc::kLineBytes, "mem.l2"},
    Term{Counter::dram_reads, "mem.dram.read", soc::kLineBytes, "mem.l3"},
    Term{Counter::dram_writes, "mem.dram.write", soc::kLineBytes, "mem.l3"},
};

}  // namespace

EnergyModel::EnergyModel(const std::filesystem::path& probes) {
  const std::filesystem::path path = probes / "hardware" / "energy.tsv";
  const auto rows = read_keyed_tsv(path, "id");
  const auto figure = [&](std::string_view id) {
    const auto row = rows.find(std::string(id));
    if (row == rows.end()) throw std::invalid_argument(fmt::format("{}: no row '{}'", path.string(), id));
    return row->second.number("random_or_any");
  };
  for (const Term& term : kTerms) {
    picojoules_[static_cast<size_t>(term.counter)] =
        term.units * (figure(term.row) - (term.nearer.empty() ? 0 : figure(term.nearer)));
  }
  idle_watts_ = figure("idle.73c");
}

Energy EnergyModel::estimate(const soc::Counters& counters, double seconds) const {
  double picojoules = 0;
  for (size_t i = 0; i < picojoules_.size(); ++i) picojoules += picojoules_[i] * counters.values[i];
  return {.switching_joules = picojoules * 1e-12, .idle_joules = idle_watts_ * seconds};
}

}  // namespace etsim::sim
