#include "sim/stand_in/firmware.hpp"

#include <et-trace/layout.h>
#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "sim/stand_in/session.hpp"

namespace etsim::sim::stand_in {
namespace {

using soc::FailedHart;

// Leaves out the entries that have no room. Returns the bytes in use.
size_t append_entries(std::span<std::byte> part, size_t used, std::string_view entries) {
  for (trace_entry_header_t header{}; entries.size() >= sizeof header;) {
    std::memcpy(&header, entries.data(), sizeof header);
    const size_t size = sizeof header + header.payload_size;
    if (size > entries.size() || used + size > part.size()) break;
    std::memcpy(&part[used], entries.data(), size);
    used += size;
    entries.remove_prefix(size);
  }
  return used;
}

}  // namespace

soc::Stacks stacks_in(const runtime::Device& device, uint64_t base, uint64_t bytes, uint64_t shires) {
  const uint64_t whole_shires = std::popcount(shires) * uint64_t{soc::kHartsPerShire};
  const uint64_t harts = whole_shires - (shires >> soc::kMasterShire) * soc::kHartsPerShire / 2;
  if (bytes / whole_shires < soc::kPageBytes || bytes / harts % soc::kLineBytes != 0) {
    throw std::invalid_argument(
        fmt::format("{} bytes do not give each of {} harts a stack of whole lines and at least 4096 bytes",
                    bytes, harts));
  }
  if (!device.is_allocated(base, bytes)) throw std::invalid_argument("the stacks are not all allocated");
  return {base + bytes, bytes / harts};
}

soc::Tracing tracing_of(const runtime::Device& device, const rt::UserTrace& trace) {
  if (!device.is_allocated(trace.buffer_, trace.buffer_size_) || trace.buffer_ % soc::kLineBytes != 0 ||
      trace.buffer_size_ < sizeof(trace_buffer_std_header_t))
    throw std::invalid_argument(
        "the trace buffer must be allocated, start on a cache line and hold at least one");
  return {trace.shireMask_, trace.threadMask_, trace.eventMask_, trace.filterMask_};
}

void fill_trace_buffer(std::span<std::byte> buffer, const soc::Tracing& tracing,
                       std::span<const soc::HartTrace> traces) {
  constexpr size_t kSmallestPart = 640;  // that the card's firmware accepts
  std::map<unsigned, size_t> parts;
  for (unsigned index = 0; index < soc::kKernelHarts; ++index) {
    if (tracing.includes(soc::hart_at_index(index))) parts.emplace(soc::hart_at_index(index), parts.size());
  }
  const bool has_parts = !parts.empty() && buffer.size() / parts.size() >= kSmallestPart;
  const size_t part_bytes = has_parts ? soc::line_of(buffer.size() / parts.size()) : buffer.size();
  std::vector<uint32_t> used(has_parts ? parts.size() : 1, sizeof(trace_buffer_size_header_t));
  used.front() = sizeof(trace_buffer_std_header_t);
  for (const soc::HartTrace& trace : traces) {
    const size_t part = has_parts ? parts.at(trace.hart) : 0;
    used[part] = append_entries(buffer.subspan(part * part_bytes, part_bytes), used[part], trace.entries);
  }
  for (size_t part = 1; part < used.size(); ++part)
    std::memcpy(&buffer[part * part_bytes], &used[part], sizeof used[part]);
  const trace_buffer_std_header_t header{TRACE_MAGIC_HEADER,
                                         {TRACE_VERSION_MAJOR, TRACE_VERSION_MINOR, TRACE_VERSION_PATCH},
                                         TRACE_CM_UMODE_BUFFER,
                                         used.front(),
                                         static_cast<uint32_t>(part_bytes),
                                         static_cast<uint16_t>(used.size())};
  std::memcpy(buffer.data(), &header,
              offsetof(trace_buffer_std_header_t, sub_buffer_count) + sizeof(uint16_t));
}

rt::StreamError stream_error(const runtime::LaunchReport& report, uint64_t cycle) {
  using enum rt::DeviceErrorCode;
  const auto has = [&](FailedHart::Way way) {
    return std::ranges::count(report.failed_harts, way, &FailedHart::way) != 0;
  };
  rt::StreamError error(has(FailedHart::trapped) ? KernelLaunchException
                        : has(FailedHart::hung)  ? KernelLaunchTimeoutHang
                                                 : KernelLaunchResponseUserError,
                        rt::DeviceId{0});
  error.message_ = fmt::format("{}: {}", report.findings.front().kind, report.findings.front().message);
  std::vector<rt::ErrorContext>& contexts = error.errorContext_.emplace(soc::kKernelHarts);
  uint64_t& failed_shires = error.cmShireMask_.emplace(0);
  for (const FailedHart& hart : report.failed_harts) {
    const bool has_returned = hart.way >= FailedHart::aborted_itself;
    rt::ErrorContext& context = contexts.at(soc::index_of_hart(hart.hart));
    context = {hart.way, cycle,      hart.hart,  hart.pc,
               0,        hart.value, hart.cause, has_returned ? static_cast<int64_t>(hart.x[11]) : 0};
    std::copy_n(&hart.x[1], context.gpr_.size(), context.gpr_.begin());
    failed_shires |=
        hart.way != FailedHart::stopped_by_another ? uint64_t{1} << hart.hart / soc::kHartsPerShire : 0;
  }
  return error;
}

void mark_as_aborted(rt::StreamError& error) {
  error.errorCode_ = rt::DeviceErrorCode::KernelLaunchHostAborted;
  for (rt::ErrorContext& context : error.errorContext_.value()) {
    if (context.mepc_ != 0 && context.type_ == FailedHart::hung)
      context.type_ = FailedHart::stopped_by_another;
  }
}

}  // namespace etsim::sim::stand_in

namespace rt {

const char* nameOf(DeviceErrorCode code) {
  switch (code) {
    case DeviceErrorCode::KernelLaunchException: return "KernelLaunchException";
    case DeviceErrorCode::KernelLaunchHostAborted: return "KernelLaunchHostAborted";
    case DeviceErrorCode::KernelLaunchTimeoutHang: return "KernelLaunchTimeoutHang";
    case DeviceErrorCode::KernelLaunchResponseUserError: return "KernelLaunchResponseUserError";
    default: return "an error that the simulated card never gives";
  }
}

void KernelLaunchOptions::setStackConfig(std::byte* base, uint64_t bytes) {
  const auto address = reinterpret_cast<uint64_t>(base);
  if ((address | bytes) % etsim::soc::kPageBytes != 0) {
    etsim::sim::stand_in::Session::get().refuse("KernelLaunchOptions::setStackConfig",
                                                "the address and the size must be multiples of 4096");
  }
  stacks_ = {address, bytes};
}

}  // namespace rt
