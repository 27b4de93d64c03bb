// The types of etsim's stand-in for the vendor's runtime. The names are the vendor's, so that clients
// compile.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace rt {

inline constexpr unsigned kCacheLineSize = 64;

enum class DeviceId : int {};
enum class StreamId : int {};
enum class KernelId : int {};
enum class EventId : uint16_t {};

class Exception : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Copies are always checked, and there is no firmware whose version could differ.
struct Options {
  bool checkMemcpyDeviceOperations_ = true;
  bool checkDeviceApiVersion_ = true;
};
constexpr Options getDefaultOptions() { return {}; }

struct DeviceProperties {
  uint64_t memorySize_ = 0;  // bytes
  uint32_t frequency_ = 0;   // MHz
  uint32_t availableShires_ = 0;
  uint32_t computeMinionShireMask_ = 0;
  uint16_t cacheLineSize_ = 0;
};

struct LoadCodeResult {
  EventId event_{};
  KernelId kernel_{};
  std::byte* loadAddress_ = nullptr;
};

// Those that the simulated card can give, with the real card's numbers.
enum class DeviceErrorCode {
  KernelLaunchException = 1,
  KernelLaunchTimeoutHang = 5,
  KernelLaunchResponseUserError = 12,
};

struct ErrorContext {
  uint64_t type_ = 0;  // 0 a hang, 1 a trap, 3 a self-abort, 4 a negative return value
  uint64_t hartId_ = 0;
  uint64_t mepc_ = 0;
};

struct StreamError {
  DeviceErrorCode errorCode_ = DeviceErrorCode::KernelLaunchException;
  DeviceId device_{};
  std::optional<StreamId> stream_;
  std::optional<std::vector<ErrorContext>> errorContext_;
  std::string message_;

  std::string getString() const { return message_; }
};

struct UserTrace {
  uint64_t buffer_ = 0;
  uint32_t buffer_size_ = 0;
  uint32_t threshold_ = 0;  // this and the rest have no effect: every hart prints
  uint64_t shireMask_ = 0;
  uint64_t threadMask_ = 0;
  uint32_t eventMask_ = 0;
  uint32_t filterMask_ = 0;
};

class KernelLaunchOptions {
 public:
  void setShireMask(uint64_t shires) { shires_ = shires; }
  void setBarrier(bool /*waits*/) {}  // every launch waits for the one before it
  void setUserTracing(uint64_t buffer, uint32_t bytes, uint32_t threshold, uint64_t shires, uint64_t threads,
                      uint32_t events, uint32_t filters) {
    trace_ = UserTrace{buffer, bytes, threshold, shires, threads, events, filters};
  }

  // Outside the subset, but for setFlushL3(false).
  void setFlushL3(bool flushes);
  void setStackConfig(std::byte* base, uint64_t bytes);
  void setCoreDumpFilePath(const std::string& path);

 private:
  friend class IRuntime;

  uint64_t shires_ = 0xffffffff;
  std::optional<UserTrace> trace_;
};

// The rest serve only calls outside the subset.

struct MemcpyList {
  void addOp(std::byte* /*source*/, std::byte* /*destination*/, size_t /*bytes*/) {}
};

struct DmaInfo {
  uint64_t maxElementSize_ = 0;
  uint64_t maxElementCount_ = 0;
};

using StreamErrorCallback = std::function<void(EventId, const StreamError&)>;
using KernelAbortedCallback = std::function<void(EventId, std::byte*, size_t, std::function<void()>)>;

}  // namespace rt
