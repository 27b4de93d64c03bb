// etsim's stand-in for the vendor's runtime: the same calls, on a simulated card.
// As there, a copy or a launch is complete only when a wait has covered it.
// A call that is refused prints its name and throws rt::Exception.
#pragma once

#include <runtime/IProfiler.h>
#include <runtime/Types.h>

#include <chrono>
#include <ostream>

namespace dev {
class IDeviceLayer;
}

namespace rt {

class IRuntime;
using RuntimePtr = std::unique_ptr<IRuntime>;

class IRuntime {
 public:
  // Reads the ETSIM_* variables, and ends the program with status 2 if one is wrong.
  static RuntimePtr create(const std::shared_ptr<dev::IDeviceLayer>& layer, Options options = {});
  ~IRuntime();

  std::vector<DeviceId> getDevices();
  DeviceProperties getDeviceProperties(DeviceId device) const;
  IProfiler* getProfiler() const;

  StreamId createStream(DeviceId device);
  void destroyStream(StreamId stream);

  std::byte* mallocDevice(DeviceId device, size_t bytes, uint32_t alignment = kCacheLineSize);
  void freeDevice(DeviceId device, std::byte* block);
  EventId memcpyHostToDevice(StreamId stream, const std::byte* source, std::byte* destination, size_t bytes,
                             bool barrier = false, const CmaCopyFunction& move = {}, Caller = Caller::here());
  EventId memcpyDeviceToHost(StreamId stream, const std::byte* source, std::byte* destination, size_t bytes,
                             bool barrier = true, const CmaCopyFunction& move = {}, Caller = Caller::here());
  EventId memcpyHostToDevice(StreamId stream, const MemcpyList& list, bool barrier = false,
                             const CmaCopyFunction& move = {}, Caller = Caller::here());
  EventId memcpyDeviceToHost(StreamId stream, const MemcpyList& list, bool barrier = true,
                             const CmaCopyFunction& move = {}, Caller = Caller::here());
  DmaInfo getDmaInfo(DeviceId device) const;
  bool isP2PEnabled(DeviceId /*first*/, DeviceId /*second*/) const { return false; }

  LoadCodeResult loadCode(StreamId stream, const std::byte* elf, size_t bytes, Caller = Caller::here());
  void unloadCode(KernelId kernel);
  EventId kernelLaunch(StreamId stream, KernelId kernel, const std::byte* arguments, size_t bytes,
                       const KernelLaunchOptions& options = {}, Caller = Caller::here());
  EventId kernelLaunch(StreamId stream, KernelId kernel, const std::byte* arguments, size_t bytes,
                       uint64_t shires, bool barrier = true, bool flushes_l3 = false,
                       std::optional<UserTrace> trace = std::nullopt, const std::string& core_dump = "",
                       Caller = Caller::here());

  // A shorter timeout runs out on a kernel that hangs, and on nothing else. With this one, that kernel fails.
  static constexpr std::chrono::hours kLongestWait{24};
  bool waitForEvent(EventId event, std::chrono::seconds timeout = kLongestWait, Caller = Caller::here());
  bool waitForStream(StreamId stream, std::chrono::seconds timeout = kLongestWait, Caller = Caller::here());

  // Only a kernel that hangs is still there to be aborted.
  EventId abortCommand(EventId event, std::chrono::milliseconds timeout = {}, Caller = Caller::here());
  EventId abortStream(StreamId stream, Caller = Caller::here());

  // With a callback, errors go there instead, on a thread of their own.
  std::vector<StreamError> retrieveStreamErrors(StreamId stream);
  void setOnStreamErrorsCallback(StreamErrorCallback callback);
  void setOnKernelAbortedErrorCallback(const KernelAbortedCallback& callback);

  // Outside the subset. They are declared so that a client which never reaches them still builds.
  static RuntimePtr create(const std::string& socket);
  EventId memcpyDeviceToDevice(StreamId from, DeviceId to, const std::byte* source, std::byte* destination,
                               size_t bytes, bool barrier = true);
  EventId memcpyDeviceToDevice(DeviceId from, StreamId to, const std::byte* source, std::byte* destination,
                               size_t bytes, bool barrier = true);

 private:
  struct State;
  IRuntime();

  std::unique_ptr<State> state_;
};

}  // namespace rt
