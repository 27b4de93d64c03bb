// The vendor's calls that the stand-in declares but does not offer. Each fails by its name.
#include <runtime/IRuntime.h>

#include "sim/stand_in/session.hpp"

namespace rt {
namespace {

[[noreturn]] void refuse(std::string_view call) {
  etsim::sim::stand_in::Session::get().refuse_outside_subset(call);
}

}  // namespace

RuntimePtr IRuntime::create(const std::string&) { refuse("IRuntime::create with a socket"); }
EventId IRuntime::memcpyHostToDevice(StreamId, const MemcpyList&, bool) {
  refuse("IRuntime::memcpyHostToDevice with a MemcpyList");
}
EventId IRuntime::memcpyDeviceToHost(StreamId, const MemcpyList&, bool) {
  refuse("IRuntime::memcpyDeviceToHost with a MemcpyList");
}
EventId IRuntime::memcpyDeviceToDevice(StreamId, DeviceId, const std::byte*, std::byte*, size_t, bool) {
  refuse("IRuntime::memcpyDeviceToDevice");
}
EventId IRuntime::memcpyDeviceToDevice(DeviceId, StreamId, const std::byte*, std::byte*, size_t, bool) {
  refuse("IRuntime::memcpyDeviceToDevice");
}
EventId IRuntime::abortCommand(EventId, std::chrono::milliseconds) { refuse("IRuntime::abortCommand"); }
EventId IRuntime::abortStream(StreamId) { refuse("IRuntime::abortStream"); }
void IRuntime::setOnStreamErrorsCallback(const StreamErrorCallback&) {
  refuse("IRuntime::setOnStreamErrorsCallback");
}
void IRuntime::setOnKernelAbortedErrorCallback(const KernelAbortedCallback&) {
  refuse("IRuntime::setOnKernelAbortedErrorCallback");
}
DmaInfo IRuntime::getDmaInfo(DeviceId) const { refuse("IRuntime::getDmaInfo"); }
bool IRuntime::isP2PEnabled(DeviceId, DeviceId) const { refuse("IRuntime::isP2PEnabled"); }

void KernelLaunchOptions::setFlushL3(bool flushes) {
  if (flushes) refuse("KernelLaunchOptions::setFlushL3(true)");
}
void KernelLaunchOptions::setStackConfig(std::byte*, uint64_t) {
  refuse("KernelLaunchOptions::setStackConfig");
}
void KernelLaunchOptions::setCoreDumpFilePath(const std::string& path) {
  if (!path.empty()) refuse("KernelLaunchOptions::setCoreDumpFilePath");
}

}  // namespace rt
