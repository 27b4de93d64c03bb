#include "workloads/recording/recorded_result.hpp"

#include <fmt/format.h>

#include <boost/icl/interval_set.hpp>
#include <cstring>

#include "runtime/reference/likeness.hpp"

namespace etsim::workloads {
namespace {

using runtime::Operand;
using ByteSet = boost::icl::interval_set<uint64_t>;

constexpr std::string_view kWhose = "the recording";
constexpr double kChainNmse = 1e-4;  // within an uberkernel, errors do add up

std::vector<std::byte> gathered(runtime::Device& device, const ByteSet& set) {
  std::vector<std::byte> all;
  for (const auto& part : set) {
    const std::span<const std::byte> bytes = device.bytes(part.lower(), part.upper() - part.lower());
    all.insert(all.end(), bytes.begin(), bytes.end());
  }
  return all;
}

std::string describe_place(const runtime::Work& work, uint64_t address) {
  for (const Operand& operand : operands_of(work)) {
    if (operand.range().contains(address))
      return fmt::format("'{}' + {}", operand.name, address - operand.address);
  }
  return fmt::format("{:#x}", address);
}

// Compares the words that either run has changed.
void compare_rest(const runtime::Work& work, const ByteSet& rest, std::span<const std::byte> before,
                  std::span<const std::byte> expected, std::span<const std::byte> actual, double nmse_limit,
                  runtime::Validation& verdict) {
  constexpr size_t kWord = 4;
  constexpr size_t kRowWords = 256;
  std::vector<uint64_t> addresses;
  std::vector<std::byte> expected_words;
  std::vector<std::byte> actual_words;
  size_t at = 0;
  for (const auto& part : rest) {
    for (uint64_t address = part.lower(); address < part.upper(); address += kWord, at += kWord) {
      if (std::memcmp(&before[at], &expected[at], kWord) == 0 &&
          std::memcmp(&before[at], &actual[at], kWord) == 0)
        continue;
      addresses.push_back(address);
      expected_words.insert(expected_words.end(), &expected[at], &expected[at] + kWord);
      actual_words.insert(actual_words.end(), &actual[at], &actual[at] + kWord);
    }
  }
  const auto mismatch =
      runtime::compare_alike("", kRowWords, expected_words, actual_words, nmse_limit, kWhose).mismatch;
  if (!mismatch) return;
  verdict.wrong_address = addresses.at(mismatch->element);
  verdict.failure = fmt::format("at {}, among the {} words that it changed{}: {}",
                                describe_place(work, addresses.at(mismatch->element)), addresses.size(),
                                work.empty() ? "" : " outside its results", mismatch->problem);
}

}  // namespace

RecordedResult::RecordedResult(runtime::Device& device, const RecordedLaunch& launch,
                               std::span<const std::byte> contents, soc::AddressRange image)
    : device_(device), launch_(launch) {
  for (const soc::AddressRange range : launch.changed) {
    if (!image.contains(range.begin)) changed_.emplace_back(range.begin, contents.first(range.size()));
    contents = contents.subspan(range.size());
  }
}

void RecordedResult::apply(bool warms_l3) const {
  for (const auto& [address, bytes] : changed_) {
    std::ranges::copy(bytes, device_.bytes(address, bytes.size()).begin());
    if (warms_l3) device_.warm(address, bytes.size());
  }
}

void RecordedResult::judge(runtime::Changes changes, runtime::WorkVerdict& verdict, double nmse_limit) const {
  const runtime::Work& work = *launch_.work;
  if (work.size() > 1) nmse_limit = std::max(nmse_limit, kChainNmse);
  const auto bytes = [](uint64_t begin, uint64_t end) {
    return ByteSet::interval_type::right_open(begin, end);
  };
  ByteSet rest;
  for (const soc::ChangedLine& line : changes) rest += bytes(line.address, line.address + soc::kLineBytes);
  for (const auto& [address, contents] : changed_) rest += bytes(address, address + contents.size());
  // The rest of a result's last line is padding, which kernels fill with anything.
  for (const Operand& operand : operands_of(work)) {
    if (operand.role != Operand::Role::source)
      rest -= bytes(operand.address / 4 * 4, soc::line_of(operand.range().end + soc::kLineBytes - 1));
  }

  std::vector<std::vector<std::byte>> actual;
  actual.reserve(verdict.unjudged.size());
  for (const Operand* result : verdict.unjudged) actual.push_back(result->packed(device_));
  const std::vector<std::byte> actual_rest = gathered(device_, rest);
  device_.swap(changes);
  const std::vector<std::byte> rest_before = gathered(device_, rest);
  apply(false);
  if (!launch_.passed || !verdict.failure.empty())
    return;  // what was wrong when it was recorded is no evidence

  verdict.replayed = !verdict.validated;
  for (size_t i = 0; i < actual.size() && verdict.failure.empty(); ++i) {
    const Operand& result = *verdict.unjudged[i];
    const runtime::Comparison found = runtime::compare_alike(
        result.type, result.ne[0], result.packed(device_), actual[i], nmse_limit, kWhose);
    verdict.results.push_back({{result.name}, found.nmse, nmse_limit});
    if (!found.mismatch) continue;
    verdict.failure = fmt::format("node '{}' ({}): {}", result.name, result.op, found.mismatch->problem);
    verdict.wrong_address = result.address_of(found.mismatch->element * (result.type == "F16" ? 2 : 4));
  }
  if (verdict.failure.empty())
    compare_rest(work, rest, rest_before, gathered(device_, rest), actual_rest, nmse_limit, verdict);
}

}  // namespace etsim::workloads
