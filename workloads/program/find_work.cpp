#include "workloads/program/find_work.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cstring>
#include <map>
#include <numeric>
#include <set>

#include "runtime/folder/uberkernel.hpp"
#include "workloads/program/tensor_copies.hpp"

namespace etsim::workloads {
namespace {

using runtime::Operand;
using runtime::WorkStep;
using Role = Operand::Role;

// Follows the program's own graph from the tensors that a kernel writes back to those that it is given. What
// lies between them has been fused into it.
class StepFinder {
 public:
  StepFinder(const runtime::Device& device, const LaunchClues& clues)
      : device_(device),
        clues_(clues),
        listed_(find_tensor_copies(clues.arguments, device)),
        feeds_another_(listed_.size()) {}

  WorkStep find() {
    if (listed_.empty()) return {};
    for (const TensorCopy& copy : listed_) note_ancestors(copy);
    choose_results();
    for (const size_t result : results_) {
      reads_left_ = kMostReads;
      resolve(listed_[result]);
    }
    if (results_.size() == 1 && !follow_link(first_link(listed_[results_[0]]), device_))
      return in_order_of_arguments();
    for (const TensorCopy& copy : listed_) {
      if (!place_of(copy)) add(copy, Role::source);
    }
    WorkStep step;
    for (TensorCopy& copy : found_) step.push_back(std::move(copy.operand));
    return step;
  }

 private:
  static constexpr unsigned kMostReads = 48;

  static uint64_t first_link(const TensorCopy& copy) { return copy.links.empty() ? 0 : copy.links.front(); }

  static std::optional<size_t> index_in(const std::vector<TensorCopy>& copies, const TensorCopy& copy) {
    const auto same = std::ranges::find_if(copies, [&](const TensorCopy& other) { return other.is(copy); });
    return same != copies.end() ? std::optional<size_t>(same - copies.begin()) : std::nullopt;
  }

  std::optional<size_t> place_of(const TensorCopy& copy) const { return index_in(found_, copy); }

  void note_ancestors(const TensorCopy& copy) {
    std::vector<uint64_t> links = copy.links;
    for (size_t i = 0; i < std::min<size_t>(links.size(), kMostReads); ++i) {
      const std::optional<TensorCopy> source = follow_link(links[i], device_);
      if (!source) continue;
      bool is_listed = false;
      for (size_t other = 0; other < listed_.size(); ++other) {
        if (listed_[other].is(*source)) is_listed = feeds_another_[other] = true;
      }
      if (!is_listed && !clues_.is_in_memory(source->operand))
        links.insert(links.end(), source->links.begin(), source->links.end());
    }
  }

  // The likeliest comes last. Of tensors that share memory only one is written.
  void choose_results() {
    std::vector<size_t> order(listed_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(), [&](size_t i) {
      const bool can_be_written = as(listed_[i], Role::result).is_sound();
      return std::tuple(can_be_written, !feeds_another_[i], listed_[i].computes(),
                        !clues_.is_in_memory(listed_[i].operand), i);
    });
    std::erase_if(order, [&](size_t i) { return !as(listed_[i], Role::result).is_sound(); });
    const auto has_changed = [&](size_t i) {
      return clues_.has_changed && clues_.has_changed(listed_[i].operand);
    };
    const bool is_linked = std::ranges::count(feeds_another_, true) != 0;
    for (const size_t i : order) {
      const auto shares_memory = [&](size_t chosen) {
        return runtime::overlap(listed_[chosen].operand.range(), listed_[i].operand.range());
      };
      const bool is_root = i == order.front() && (is_linked || std::ranges::none_of(order, has_changed));
      if (is_root || (has_changed(i) && std::ranges::none_of(results_, shares_memory)))
        results_.insert(results_.begin(), i);
    }
  }

  static Operand as(const TensorCopy& copy, Role role, std::vector<size_t> sources = {}) {
    Operand operand = copy.operand;
    operand.role = role;
    operand.sources = std::move(sources);
    return operand;
  }

  size_t add(const TensorCopy& copy, Role role, std::vector<size_t> sources = {}) {
    found_.push_back({as(copy, role, std::move(sources)), {}});
    return found_.size() - 1;
  }

  // Empty, with nothing added, unless each leads back to the kernel's own tensors.
  std::vector<size_t> resolve_links(const TensorCopy& copy) {
    const size_t before = found_.size();
    std::vector<size_t> sources;
    for (const uint64_t link : copy.links) {
      const std::optional<TensorCopy> source = reads_left_-- > 0 ? follow_link(link, device_) : std::nullopt;
      const std::optional<size_t> place = source ? resolve(*source) : std::nullopt;
      if (!place) {
        while (found_.size() > before && found_.back().operand.role != Role::result) found_.pop_back();
        return {};
      }
      sources.push_back(*place);
    }
    return sources;
  }

  std::optional<size_t> resolve(const TensorCopy& copy) {
    if (const auto place = place_of(copy)) return place;
    const std::optional<size_t> listed = index_in(listed_, copy);
    const auto is_this = [&](size_t result) { return listed_[result].is(copy); };
    if (std::ranges::any_of(results_, is_this))
      return add(copy, Role::result, copy.computes() ? resolve_links(copy) : std::vector<size_t>());
    if (!clues_.is_in_memory(copy.operand) && as(copy, Role::fused).is_sound()) {
      std::vector<size_t> sources = resolve_links(copy);
      if (!sources.empty() && copy.computes()) return add(copy, Role::fused, std::move(sources));
      if (!sources.empty() && copy.is_view())
        return add(copy, found_[sources[0]].operand.role == Role::source ? Role::source : Role::fused);
    }
    return listed ? std::optional(add(copy, Role::source)) : std::nullopt;
  }

  // For a host that does not link its tensors. Only the kernel's name can then tell an operation from a
  // fusion that ends in it.
  WorkStep in_order_of_arguments() const {
    WorkStep step;
    for (size_t i = 0; i < listed_.size(); ++i) {
      if (i != results_[0]) step.push_back(as(listed_[i], Role::source));
    }
    Operand result = as(listed_[results_[0]], Role::result);
    const auto fuse = [&](const char* op, std::vector<size_t> sources) -> Operand& {
      Operand& first = step.emplace_back(
          Operand{"", result.type, result.block_bytes, result.block_elements, result.ne, result.nb});
      std::tie(first.role, first.op, first.sources) = std::tuple(Role::fused, op, std::move(sources));
      result.sources = {step.size() - 1, step.size() - 2};
      return first;
    };
    constexpr size_t kEpsAt = offsetof(kernels::NormMulArguments, eps);
    const std::string family = family_of(clues_.kernel);
    if (family == "rmsnormmul" && result.op == "MUL" && step.size() == 2 &&
        clues_.arguments.size() >= kEpsAt + sizeof(float)) {
      std::memcpy(fuse("RMS_NORM", {0}).parameters.data(), &clues_.arguments[kEpsAt], sizeof(float));
    } else if (family == "mulmat" && result.op == "ADD" && step.size() == 3) {
      fuse("MUL_MAT", {0, 1});
    } else if (family == family_of(result.op) || (family == "elmap" && step.size() == 2) ||
               (family == "cont" && result.op == "CPY")) {
      result.sources.resize(step.size());
      std::iota(result.sources.begin(), result.sources.end(), 0);
    }
    step.push_back(std::move(result));
    return step;
  }

  // "mul_mat_Q8_0_matrix_engine" and "MUL_MAT" are both "mulmat".
  static std::string family_of(std::string_view name) {
    std::vector<std::string> words;
    boost::split(words, boost::to_lower_copy(std::string(name)), boost::is_any_of("_-"));
    std::erase_if(words, [](const std::string& word) {
      return word.find_first_of("0123456789") != std::string::npos || word == "matrix" || word == "engine" ||
             word == "me";
    });
    return boost::join(words, "");
  }

  const runtime::Device& device_;
  const LaunchClues& clues_;
  std::vector<TensorCopy> listed_;
  std::vector<bool> feeds_another_;
  std::vector<size_t> results_;
  std::vector<TensorCopy> found_;
  int reads_left_ = 0;
};

// Empty unless the arguments are those of an uberkernel.
runtime::Work find_listed_work(runtime::Device& device, const LaunchClues& clues) {
  runtime::UberkernelArguments list{};
  if (clues.arguments.size() < sizeof list) return {};
  std::memcpy(&list, clues.arguments.data(), sizeof list);
  if (list.entry_size < sizeof(runtime::UberkernelEntry) || !device.block_around(list.arguments, 0) ||
      !device.block_around(list.entries, uint64_t{list.entry_count} * list.entry_size))
    return {};

  runtime::Work work;
  std::set<std::pair<uint64_t, std::string>> computed;
  const auto is_in_memory = [&](const Operand& tensor) {
    return computed.contains({tensor.address, tensor.identity}) || clues.is_in_memory(tensor);
  };
  for (uint64_t i = 0; i < list.entry_count; ++i) {
    runtime::UberkernelEntry entry{};
    std::memcpy(&entry, device.bytes(list.entries + i * list.entry_size, sizeof entry).data(), sizeof entry);
    const uint64_t block = list.arguments + entry.arguments_offset;
    if (entry.arguments_size > runtime::Device::kUsualArgumentBytes ||
        !device.block_around(block, entry.arguments_size))
      return {};
    const LaunchClues own{runtime::uberkernel_member(entry.kernel), device.bytes(block, entry.arguments_size),
                          is_in_memory};
    for (const Operand& operand : work.emplace_back(StepFinder(device, own).find())) {
      if (operand.role == Role::result) computed.emplace(operand.address, operand.identity);
    }
  }
  if (std::ranges::all_of(work, &WorkStep::empty)) work.clear();
  return work;
}

}  // namespace

runtime::Work find_work(runtime::Device& device, const LaunchClues& clues) {
  WorkStep step = StepFinder(device, clues).find();
  return step.empty() ? find_listed_work(device, clues) : runtime::Work{std::move(step)};
}

}  // namespace etsim::workloads
