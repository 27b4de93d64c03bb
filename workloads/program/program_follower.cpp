#include "workloads/program/program_follower.hpp"

#include <fmt/format.h>

#include <boost/icl/interval_set.hpp>
#include <set>

#include "runtime/os/hash.hpp"
#include "runtime/reference/work_check.hpp"
#include "workloads/program/find_work.hpp"
#include "workloads/program/tensor_copies.hpp"

namespace etsim::workloads {
namespace {

using runtime::Operand;

auto as_interval(soc::AddressRange range) {
  return boost::icl::interval<uint64_t>::right_open(range.begin, range.end);
}

Value value_of(const Operand& tensor, Value::Kind kind, size_t launch) {
  return {kind,
          std::string(original_name(tensor.name)),
          fmt::format("{} {}", tensor.identity, fmt::join(tensor.ne, " ")),
          tensor.type,
          static_cast<uint64_t>(tensor.ne[0]),
          launch};
}

// What is left of a range's first and last line may be anything.
std::vector<soc::AddressRange> changed_words(const runtime::Changes& changes, runtime::Device& device,
                                             uint64_t largest_gap) {
  std::vector<soc::AddressRange> ranges = runtime::changed_ranges(changes, device, largest_gap);
  for (soc::AddressRange& range : ranges) {
    const auto is_unchanged = [&](uint64_t word) {
      return range.size() > 4 && !runtime::changes_any_byte(changes, device, {word, word + 4});
    };
    while (is_unchanged(range.begin)) range.begin += 4;
    while (is_unchanged(range.end - 4)) range.end -= 4;
  }
  return ranges;
}

// SET_ROWS has a whole cache as its result.
std::vector<std::byte> changed_rows(std::span<const std::byte> before, std::span<const std::byte> after,
                                    uint64_t row_bytes) {
  std::vector<std::byte> rows;
  for (size_t at = 0; at < after.size(); at += row_bytes) {
    const std::span<const std::byte> row = after.subspan(at, row_bytes);
    if (!std::ranges::equal(row, before.subspan(at, row_bytes)))
      rows.insert(rows.end(), row.begin(), row.end());
  }
  return rows;
}

}  // namespace

ProgramFollower::ProgramFollower(bool asks_the_host, const std::optional<std::filesystem::path>& values)
    : asks_the_host_(asks_the_host) {
  if (values) values_.emplace(*values);
}

void ProgramFollower::commit() {
  if (values_) values_->commit();
}

ProgramFollower::Place ProgramFollower::put(soc::AddressRange range, Resident resident) {
  Place place = std::make_shared<Resident>(std::move(resident));
  residents_.set({as_interval(range), place});
  return place;
}

std::vector<ProgramFollower::Place> ProgramFollower::residents_in(soc::AddressRange range) const {
  std::vector<Place> found;
  if (range.size() == 0) return found;
  for (auto [part, end] = residents_.equal_range(as_interval(range)); part != end; ++part)
    found.push_back(part->second);
  return found;
}

void ProgramFollower::allocated(soc::AddressRange block) { residents_.erase(as_interval(block)); }

void ProgramFollower::wrote(uint64_t address, std::span<const std::byte> bytes) {
  put({address, address + bytes.size()}, {});
  if (values_) {
    uploads_.push_back({.kind = Value::Kind::given,
                        .identity = fmt::format("{} bytes", bytes.size()),
                        .launch = launches_,
                        .sha256 = runtime::sha256(bytes)});
  }
}

void ProgramFollower::read(uint64_t address, std::span<const std::byte> bytes) {
  if (!values_) return;
  const soc::AddressRange range{address, address + bytes.size()};
  const std::vector<Place> held = residents_in(range);
  if (std::ranges::none_of(held, [](const Place& place) { return place->launch.has_value(); }) &&
      !held.empty())
    return;  // the host's own bytes
  Value value{.kind = Value::Kind::read, .launch = launches_};
  if (held.size() == 1 && held[0]->tensor && held[0]->tensor->range().contains(address) &&
      range.end <= held[0]->tensor->range().end &&
      (address | bytes.size()) % held[0]->tensor->block_bytes == 0) {
    value = value_of(*held[0]->tensor, Value::Kind::read, launches_);
    if (held[0]->value) value.inputs = {{*held[0]->value}};
  }
  value.contents = bytes;
  values_->add(value);
}

// Step by step, since those of an uberkernel reuse memory.
void ProgramFollower::settle(runtime::Work& work) {
  for (runtime::WorkStep& step : work) {
    for (Operand& operand : step) {
      if (operand.role != Operand::Role::source) continue;
      const std::vector<Place> held = residents_in(operand.range());
      sources_.insert(sources_.end(), held.begin(), held.end());
      const auto unnamed = std::ranges::find_if(held, [](const Place& place) { return !place->tensor; });
      if (unnamed == held.end()) continue;
      operand.from_host = !(*unnamed)->launch;
      sources_.push_back(newly_named_.emplace_back(put(operand.range(), {operand, (*unnamed)->launch})));
    }
    for (const Operand& operand : step) {
      if (operand.role == Operand::Role::result)
        results_[&operand] = put(operand.range(), {operand, launches_});
    }
  }
}

const runtime::LaunchRecord& ProgramFollower::launch(runtime::Launcher& launcher,
                                                     runtime::LaunchRequest request) {
  runtime::Device& device = launcher.device();
  LaunchClues clues{request.file->name, request.arguments, [this](const Operand& tensor) {
                      const std::vector<Place> held = residents_in(tensor.range());
                      return held.size() == 1 && held[0]->tensor &&
                             held[0]->tensor->identity == tensor.identity && held[0]->tensor->ne == tensor.ne;
                    }};
  const auto work = std::make_shared<runtime::Work>(find_work(device, clues));
  const auto name = [&](runtime::LaunchRequest& named) {
    named.nodes = node_names(*work);
    named.name = named.nodes.empty() ? fmt::format("{}#{}", named.file->name, launches_) : named.nodes.back();
  };
  const std::vector<runtime::PlacedTensor> operands = placed_operands(*work, device);
  name(request);
  request.work = work;
  request.operands = operands;
  request.needs_changes = true;
  request.identify = [&](runtime::LaunchRequest& launched, const runtime::Changes& changes) {
    clues.has_changed = [&](const Operand& tensor) {
      return runtime::changes_any_byte(changes, device, tensor.range());
    };
    if (work->size() == 1) *work = find_work(device, clues);
    settle(*work);
    name(launched);
  };
  request.validate = [&](const runtime::LaunchReport& report,
                         const runtime::Changes& changes) -> runtime::Validation {
    return asks_the_host_ && report.succeeded() ? check_work(device, *work, changes) : runtime::WorkVerdict();
  };
  return launcher.launch(std::move(request));
}

void ProgramFollower::launched(runtime::Device& device, const runtime::LaunchRequest& request,
                               const runtime::LaunchRecord& record, const runtime::Changes& changes) {
  last_changes_ = changed_words(changes, device, 0);
  if (values_ && !record.work->empty()) keep_tensors(device, record, changes);
  if (record.work->empty()) keep_bytes(device, request, changes);
  if (!record.work->empty()) note_other_writes(device, *record.work, changes);
  ++launches_;
  uploads_.clear();
  sources_.clear();
  newly_named_.clear();
  results_.clear();
}

// As through a bare pointer.
void ProgramFollower::note_other_writes(const runtime::Device& device, const runtime::Work& work,
                                        const runtime::Changes& changes) {
  boost::icl::interval_set<uint64_t> rest;
  for (const soc::AddressRange range : runtime::changed_ranges(changes, device, 0))
    rest += as_interval(range);
  for (const Operand& operand : operands_of(work)) {
    if (operand.role != Operand::Role::source)
      rest -= as_interval(
          {soc::line_of(operand.address), soc::line_of(operand.range().end + soc::kLineBytes - 1)});
  }
  for (const auto& part : rest) put({part.lower(), part.upper()}, {.launch = launches_});
}

void ProgramFollower::keep_tensors(runtime::Device& device, const runtime::LaunchRecord& record,
                                   runtime::Changes changes) {
  constexpr uint64_t kLargestKept = 4 << 20;
  const std::vector<const Operand*> lasting = lasting_results(*record.work);
  std::map<const Operand*, std::vector<std::byte>> tables;
  device.swap(changes);
  for (const Place& place : newly_named_) {
    Operand tensor = *place->tensor;
    Value value = value_of(tensor, place->launch ? Value::Kind::computed : Value::Kind::given,
                           place->launch.value_or(launches_));
    tensor.role = Operand::Role::result;  // to ask whether it can be packed
    const bool is_small = tensor.range().size() <= kLargestKept && tensor.block_elements == 1;
    std::vector<std::byte> dense;
    if (tensor.is_sound() && (place->launch || is_small)) {
      value.contents = dense = tensor.packed(device);
    } else {
      value.sha256 = runtime::sha256(device.bytes(tensor.address, tensor.range().size()));
    }
    place->value = values_->add(value);
  }
  for (const Operand* result : lasting) {
    if (result->op == "SET_ROWS") tables[result] = result->packed(device);
  }
  device.swap(changes);

  std::set<size_t> inputs;
  for (const Place& source : sources_) {
    if (source->value) inputs.insert(*source->value);
  }
  for (const Operand* result : lasting) {
    Value value = value_of(*result, Value::Kind::computed, launches_);
    std::vector<std::byte> dense = result->packed(device);
    if (tables.contains(result)) dense = changed_rows(tables.at(result), dense, result->row_bytes());
    value.contents = dense;
    value.inputs.emplace(inputs.begin(), inputs.end());
    value.error = record.checks.empty() ? 0 : record.checks.front().error;
    value.ends_chain = record.work->size() > 1;
    results_.at(result)->value = values_->add(value);
    inputs = {*results_.at(result)->value};  // which stands for all that went into it
  }
}

// Of a launch without tensors there is only what it has changed, and what the host has copied in before it.
void ProgramFollower::keep_bytes(runtime::Device& device, const runtime::LaunchRequest& request,
                                 const runtime::Changes& changes) {
  constexpr uint64_t kLargestGap = 4096;
  const soc::AddressRange image = device.block_around(request.kernel.entry, 1).value_or(soc::AddressRange());
  std::vector<soc::AddressRange> ranges = changed_words(changes, device, kLargestGap);
  std::erase_if(ranges, [&](soc::AddressRange range) {
    return image.contains(range.begin) || device.argument_range().contains(range.begin);
  });
  for (const soc::AddressRange range : ranges) put(range, {.launch = launches_});
  if (!values_) return;
  for (const Value& upload : uploads_) values_->add(upload);
  if (ranges.empty()) values_->add({.identity = request.file->name, .launch = launches_});
  for (size_t i = 0; i < ranges.size(); ++i) {
    values_->add({.identity = fmt::format("{} {}", request.file->name, i),
                  .launch = launches_,
                  .contents = device.bytes(ranges[i].begin, ranges[i].size())});
  }
}

}  // namespace etsim::workloads
