#include "sim/run/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "workloads/program/tensor_copies.hpp"

namespace etsim::sim {
namespace {

using runtime::Operand;
using workloads::original_name;

template <class Visit>
void for_each_operand(const auto& split, Visit visit) {
  for (const auto& work : split.launches) std::ranges::for_each(operands_of(*work), visit);
}

// As in "ffn_up-3".
bool is_of_a_layer(std::string_view name) {
  name = name.substr(0, name.find(' '));
  const size_t last = name.find_last_not_of("0123456789");
  return last != std::string_view::npos && last + 1 < name.size() && name[last] == '-';
}

bool is_embeddings(const Operand& operand) {
  const std::string_view name = original_name(operand.name);
  return name == "embd" || name == "inp_embd";
}

bool is_graph_input(std::string_view name) {
  return name.empty() || name == "embd" ||
         std::ranges::any_of(std::array{"inp_", "leaf_", "mask", "idxs", ".weight", ".bias", "blk."},
                             [&](const char* part) { return name.find(part) != std::string_view::npos; });
}

}  // namespace

uint64_t Tokens::Split::host_cycles() const {
  uint64_t cycles = other_host_cycles;
  for (const auto& [block, address, cost] : copies_in) {
    const bool loads_weights =
        block->holds_sources && !block->holds_results && block->copies.at(address) == 1;
    cycles += loads_weights ? 0 : cost;
  }
  return cycles;
}

std::shared_ptr<Tokens::Block> Tokens::block_at(uint64_t address) const {
  const auto after = blocks_.upper_bound(address);
  return after != blocks_.begin() ? std::prev(after)->second : std::make_shared<Block>();
}

uint64_t Tokens::cycles_of_copy(uint64_t bytes, bool to_card) const {
  return config_.host.copy_picoseconds(bytes, to_card) / 1000 * config_.clock.minion_mhz / 1000;
}

void Tokens::allocated(soc::AddressRange block) {
  blocks_.erase(blocks_.lower_bound(block.begin), blocks_.lower_bound(block.end));
  blocks_[block.begin] = std::make_shared<Block>();
}

void Tokens::wrote(uint64_t address, std::span<const std::byte> bytes) {
  if (!splits_.back().launches.empty()) splits_.emplace_back();
  const std::shared_ptr<Block> block = block_at(address);
  ++block->copies[address];
  splits_.back().copies_in.push_back({block, address, cycles_of_copy(bytes.size(), true)});
}

void Tokens::read(uint64_t address, std::span<const std::byte> bytes) {
  splits_.back().other_host_cycles += cycles_of_copy(bytes.size(), false);
  const auto after = results_.upper_bound(address);
  const Operand* const result = after != results_.begin() ? std::prev(after)->second : nullptr;
  splits_.back().read_back.push_back(result != nullptr && result->range().contains(address) ? result->name
                                                                                            : "");
}

void Tokens::awaited() {
  splits_.back().other_host_cycles += uint64_t{config_.host.launch_wait_ns} * config_.clock.minion_mhz / 1000;
}

void Tokens::launched(runtime::Device& /*device*/, const runtime::LaunchRequest& /*request*/,
                      const runtime::LaunchRecord& record, const runtime::Changes& /*changes*/) {
  if (!splits_.back().read_back.empty() && !splits_.back().launches.empty()) splits_.emplace_back();
  splits_.back().launches.push_back(record.work);
  splits_.back().card_cycles += record.device.cycles + record.device.launch_cycles;
  for (const Operand& operand : operands_of(*record.work)) {
    Block& block = *block_at(operand.address);
    (operand.role == Operand::Role::source ? block.holds_sources : block.holds_results) = true;
    if (operand.role != Operand::Role::result) continue;
    results_.erase(results_.lower_bound(operand.address), results_.lower_bound(operand.range().end));
    if (operand.range().size() != 0) results_[operand.address] = &operand;
  }
}

// A batch starts where the host gives new embeddings, or else where its first node comes again. A split
// without tensors, as for clearing the cache, is a batch of its own.
std::vector<Tokens::Batch> Tokens::batches() const {
  std::vector<Batch> all;
  std::string_view first_node;
  for (const Split& split : splits_) {
    std::string_view node;
    bool has_embeddings = false;
    for_each_operand(split, [&](const Operand& operand) {
      if (node.empty() && operand.role == Operand::Role::result) node = operand.identity;
      has_embeddings |= operand.from_host && is_embeddings(operand);
    });
    if (has_embeddings || node.empty() || first_node.empty() || node == first_node) {
      all.emplace_back(&split, 0);
      first_node = node;
    }
    all.back() = {all.back().data(), all.back().size() + 1};
  }
  return all;
}

// Nothing unless it is a language model's.
std::optional<uint64_t> Tokens::tokens_of(Batch batch) {
  std::optional<uint64_t> embeddings;
  std::optional<uint64_t> normalised;
  bool has_output = false;
  for (const Split& split : batch) {
    for_each_operand(split, [&](const Operand& operand) {
      const std::string_view name = original_name(operand.name);
      const uint64_t columns = operand.ne[1] * operand.ne[2];
      if (!embeddings && is_embeddings(operand)) embeddings = columns;
      if (!normalised && operand.role != Operand::Role::source &&
          name.find("norm") != std::string_view::npos && is_of_a_layer(name))
        normalised = columns;
      has_output |= name.starts_with("result_") || name.starts_with("cache_");
    });
  }
  return embeddings ? embeddings : has_output ? normalised : std::nullopt;
}

void Tokens::add_fallbacks(Batch batch, std::vector<TokenFigures::Fallback>& all) {
  const auto add = [&](const std::vector<std::string>& tensors, const std::vector<std::string>& after) {
    const TokenFigures::Fallback one{fmt::format("{}", fmt::join(tensors, ", ")),
                                     fmt::format("{}", fmt::join(after, ", "))};
    const auto same = std::ranges::find_if(
        all, [&](const auto& other) { return other.tensors == one.tensors && other.after == one.after; });
    ++(same != all.end() ? *same : all.emplace_back(one)).count;
  };
  const bool is_model = tokens_of(batch).has_value();
  std::vector<std::string> after;
  for (const Split& split : batch) {
    std::vector<std::string> tensors;
    for_each_operand(split, [&](const Operand& operand) {
      const std::string_view name = original_name(operand.name);
      const bool is_scheduled = name != operand.name && (is_of_a_layer(name) || name.starts_with("node_") ||
                                                         name.starts_with("result_"));
      if (operand.from_host && !is_graph_input(name) && std::ranges::count(tensors, name) == 0 &&
          (!after.empty() || is_scheduled))
        tensors.emplace_back(name);
    });
    if (!tensors.empty() || (is_model && !after.empty())) add(tensors, after);
    after = split.read_back;
  }
  const auto is_not_final = [](const std::string& name) {
    return name == "result_norm" || is_of_a_layer(name);
  };
  if (is_model && !after.empty() && std::ranges::all_of(after, is_not_final)) add({}, after);
}

TokenFigures Tokens::figures() const {
  TokenFigures figures;
  const std::vector<Batch> all = batches();
  for (size_t i = 0; i < all.size(); ++i) {
    uint64_t cycles = 0;
    for (const Split& split : all[i]) {
      figures.host_cycles += split.host_cycles();
      cycles += split.host_cycles() + split.card_cycles;
    }
    add_fallbacks(all[i], figures.fallbacks);
    const std::optional<uint64_t> tokens = tokens_of(all[i]);
    // llama.cpp warms up on two tokens, and then clears the cache.
    const auto is_cleared = [](const Split& split) {
      return !split.launches.empty() &&
             std::ranges::all_of(split.launches, [](const auto& work) { return work->empty(); });
    };
    const bool is_first = figures.decode.tokens + figures.prompt.tokens == 0;
    if (!tokens || (is_first && *tokens == 2 && i + 2 < all.size() && is_cleared(all[i + 1].front())))
      continue;
    TokenFigures::Speed& speed = *tokens == 1 ? figures.decode : figures.prompt;
    speed = {speed.tokens + *tokens, speed.batches + 1, speed.cycles + cycles};
  }
  return figures;
}

}  // namespace etsim::sim
