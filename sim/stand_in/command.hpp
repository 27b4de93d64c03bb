// A copy or a launch that a program has queued. It is carried out at once, but counts as under way until a
// wait has covered it.
#pragma once

#include <fmt/core.h>
#include <runtime/Types.h>

#include <future>
#include <string>
#include <vector>

#include "runtime/os/digest.hpp"
#include "sim/result/finding.hpp"

namespace etsim::sim::stand_in {

using ReportFinding = std::function<void(Finding)>;

struct Call {
  Call(std::string_view function, rt::Caller caller)
      : function(function), source(fmt::format("{}:{}", caller.file, caller.line)) {}

  std::string text() const {
    return fmt::format("{}{} ({})", function, kernel.empty() ? "" : " of " + kernel, source);
  }

  std::string_view function;
  std::string source;
  std::string kernel;
};

// The program's side of a copy.
struct HostBuffer {
  std::span<std::byte> place;
  rt::CmaCopyFunction move = {};  // then `place` means something only to this
  runtime::Digest as_queued = {};
  std::vector<std::byte> arriving = {};  // from the card
};

struct Command {
  enum Kind : uint8_t { copy_in, copy_out, launch };

  Kind kind;
  Call call;
  rt::StreamId stream;
  bool barrier;
  std::vector<HostBuffer> buffers = {};

  uint64_t number = 0;  // from 1, over all streams
  // Of its stream, all commands below the first number end before it starts, and all launches below the
  // second.
  uint64_t last_barrier = 0;
  uint64_t last_launch = 0;
  uint64_t queued_at = 0;  // in simulated cycles
  uint64_t start = 0;
  uint64_t end = 0;
  bool is_complete = false;

  std::function<void(bool is_aborted)> end_hang = {};  // of a kernel that would never end
  std::shared_future<void> callbacks = {};

  rt::EventId event() const { return static_cast<rt::EventId>(number); }  // they come round again
  bool follows(const Command& earlier) const {
    return earlier.stream == stream &&
           earlier.number < std::max(last_barrier, earlier.kind == launch ? last_launch : 0);
  }
};

using Commands = std::vector<std::shared_ptr<Command>>;

}  // namespace etsim::sim::stand_in
