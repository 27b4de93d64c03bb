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
EventId IRuntime::memcpyDeviceToDevice(StreamId, DeviceId, const std::byte*, std::byte*, size_t, bool) {
  refuse("IRuntime::memcpyDeviceToDevice");
}
EventId IRuntime::memcpyDeviceToDevice(DeviceId, StreamId, const std::byte*, std::byte*, size_t, bool) {
  refuse("IRuntime::memcpyDeviceToDevice");
}
void KernelLaunchOptions::setCoreDumpFilePath(const std::string& path) {
  if (!path.empty()) refuse("KernelLaunchOptions::setCoreDumpFilePath");
}

}  // namespace rt
