// What the fuzzers call, and the tests replay. A fault is a crash, a hang or an exception that escapes.
#pragma once

#include <cstddef>
#include <span>

#include "soc/launch.hpp"

namespace etsim::fuzz {

using Bytes = std::span<const std::byte>;

// Each is true if the file was accepted, and false if it was refused with its name.
bool load_elf(Bytes file);
bool read_trace(Bytes file);  // or a list of operations
// A recording, with its checksums put right so that a changed byte gets past them. It is replayed too.
bool read_recording(Bytes file);

// Each line is a packet for the GDB stub, or after a ! its bare bytes. Returns all that the stub sent.
std::string talk_to_stub(Bytes input);

// `input` is a LaunchHeader and then machine code.
soc::LaunchResult execute(Bytes input);

}  // namespace etsim::fuzz
