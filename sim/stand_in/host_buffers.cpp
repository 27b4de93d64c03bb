#include "sim/stand_in/host_buffers.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <set>

namespace etsim::sim::stand_in {
namespace {

auto interval_of(const HostBuffer& buffer) {
  const auto begin = reinterpret_cast<uint64_t>(buffer.place.data());
  return boost::icl::interval<uint64_t>::right_open(begin, begin + buffer.place.size());
}

bool is_as_queued(const HostBuffer& buffer) {
  if (buffer.move) return true;
  const size_t before = reinterpret_cast<uintptr_t>(buffer.place.data()) % getpagesize();
  const bool is_mapped = msync(buffer.place.data() - before, before + buffer.place.size(), MS_ASYNC) == 0;
  return is_mapped && runtime::digest_of(buffer.place) == buffer.as_queued;
}

}  // namespace

bool HostBuffers::check_unchanged(Command& copy, const Call& later) const {
  if (std::ranges::all_of(copy.buffers, is_as_queued)) return true;
  copy.buffers.clear();
  report_(
      {.kind = "buffer-reused",
       .message = fmt::format("the program changed or freed the buffer of {} before {}, while the card may "
                              "still have been using it",
                              copy.call.text(), later.text()),
       .missing = "a wait for that copy before its buffer is used again"});
  return false;
}

void HostBuffers::add(const std::shared_ptr<Command>& copy) {
  std::set<std::shared_ptr<Command>> earlier;
  for (HostBuffer& buffer : copy->buffers) {
    if (buffer.move) continue;
    buffer.as_queued = runtime::digest_of(buffer.place);
    for (auto [part, end] = last_users_.equal_range(interval_of(buffer)); part != end; ++part) {
      if (!part->second->is_complete && part->second != copy) earlier.insert(part->second);
    }
    last_users_.set({interval_of(buffer), copy});
  }
  for (const std::shared_ptr<Command>& other : earlier) {
    if (!check_unchanged(*other, copy->call) || other->kind != Command::copy_out ||
        copy->kind != Command::copy_in)
      continue;
    report_({.kind = "missing-wait",
             .message = fmt::format("{} sends bytes that {} has yet to bring", copy->call.text(),
                                    other->call.text()),
             .missing = "a wait between the two; a barrier does not hold the host's side back"});
  }
  if (copy->kind == Command::copy_out) read_backs_[copy->number] = copy;
}

void HostBuffers::complete(const Commands& commands, const Call& wait) {
  for (const std::shared_ptr<Command>& command : commands) check_unchanged(*command, wait);
  std::set<std::shared_ptr<Command>> overwritten;  // later copies of the same bytes
  for (const std::shared_ptr<Command>& command : commands) {
    read_backs_.erase(command->number);
    for (const HostBuffer& buffer : std::exchange(command->buffers, {})) {
      if (command->kind == Command::copy_out) {
        (buffer.move ? buffer.move : rt::defaultCmaCopyFunction)(
            buffer.arriving.data(), buffer.place.data(), buffer.place.size(), rt::CmaCopyType::FROM_CMA);
      }
      const auto [first, end] = last_users_.equal_range(interval_of(buffer));
      for (auto part = first; part != end && command->kind == Command::copy_out; ++part)
        overwritten.insert(part->second);
    }
  }
  // Between this copy and the last of the same bytes there may be others.
  if (std::ranges::any_of(overwritten, [](const auto& command) { return !command->buffers.empty(); })) {
    for (const auto& [number, command] : read_backs_) {
      for (HostBuffer& buffer : command->buffers) {
        if (!buffer.move) buffer.as_queued = runtime::digest_of(buffer.place);
      }
    }
  }
}

void HostBuffers::report_unawaited() const {
  for (const auto& [number, copy] : read_backs_) {
    report_({.kind = "missing-wait",
             .message = fmt::format("the program never waited for {}, so its bytes never arrived",
                                    copy->call.text()),
             .missing = "waitForEvent or waitForStream after memcpyDeviceToHost"});
  }
}

}  // namespace etsim::sim::stand_in
