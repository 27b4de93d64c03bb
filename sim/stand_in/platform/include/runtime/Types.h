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
  enum class FormFactor { PCIE, M2 };
  enum class ArchRevision { ETSOC1, PANTERO, GEPARDO, UNKNOWN = -1 };

  uint32_t frequency_ = 0;  // MHz
  uint32_t availableShires_ = 0;
  uint32_t memoryBandwidth_ = 0;                                  // MB/s
  uint64_t memorySize_ = 0;                                       // bytes
  uint16_t l3Size_ = 0, l2shireSize_ = 0, l2scratchpadSize_ = 0;  // MiB, of all shires together
  uint16_t cacheLineSize_ = kCacheLineSize;
  uint16_t l2CacheBanks_ = 4;
  uint32_t computeMinionShireMask_ = 0;
  uint16_t spareComputeMinionShireId_ = 32;
  ArchRevision deviceArch_ = ArchRevision::ETSOC1;
  FormFactor formFactor_ = FormFactor::PCIE;
  uint8_t tdp_ = 25;  // W
  uint64_t p2pBitmap_ = 0;

  // The address map. All ones stand for what only later chips have.
  uint64_t localDRAMBaseAddress_ = 0, onPkgDRAMBaseAddress_ = 0, localDRAMSize_ = 0;
  uint8_t minimumAddressAlignmentBits_ = 6, numChiplets_ = 1;
  uint64_t localScpFormat0BaseAddress_ = 0x80000000, localScpFormat1BaseAddress_ = 0xc0000000;
  uint8_t localScpFormat0ShireLSb_ = 23, localScpFormat0ShireBits_ = 7, localScpFormat0LocalShire_ = 127;
  uint8_t localScpFormat1ShireLSb_ = 6, localScpFormat1ShireBits_ = 5;
  uint64_t onPkgScpFormat2BaseAddress_ = UINT64_MAX, onPkgDRAMInterleavedBaseAddress_ = UINT64_MAX;
  uint8_t onPkgScpFormat2ShireLSb_ = UINT8_MAX, onPkgScpFormat2ShireBits_ = UINT8_MAX;
  uint8_t onPkgScpFormat2ChipletLSb_ = UINT8_MAX, onPkgScpFormat2ChipletBits_ = UINT8_MAX;
  uint8_t onPkgDRAMChipletLSb_ = UINT8_MAX, onPkgDRAMChipletBits_ = UINT8_MAX;
  uint8_t onPkgDRAMInterleavedChipletLSb_ = UINT8_MAX, onPkgDRAMInterleavedChipletBits_ = UINT8_MAX;
};

struct LoadCodeResult {
  EventId event_{};
  KernelId kernel_{};
  std::byte* loadAddress_ = nullptr;
};

// Those of launches, aborts and copies, with the card's numbers.
enum class DeviceErrorCode {
  KernelLaunchUnexpectedError,
  KernelLaunchException,
  KernelLaunchShiresNotReady,
  KernelLaunchHostAborted,
  KernelLaunchInvalidAddress,
  KernelLaunchTimeoutHang,
  KernelLaunchInvalidArgsPayloadSize,
  KernelLaunchCmIfaceMulticastFailed,
  KernelLaunchCmIfaceUnicastFailed,
  KernelLaunchSpIfaceResetFailed,
  KernelLaunchCwMinionsBootFailed,
  KernelLaunchInvalidArgsInvalidShireMask,
  KernelLaunchResponseUserError,
  KernelAbortError,
  KernelAbortInvalidTagId,
  KernelAbortTimeoutHang,
  KernelAbortHostAborted,
  AbortUnexpectedError,
  AbortInvalidTagId,
  DmaUnexpectedError,
  DmaHostAborted,
  DmaErrorAborted,
  DmaInvalidAddress,
  DmaInvalidSize,
  Unknown = 62
};

const char* nameOf(DeviceErrorCode code);

struct alignas(kCacheLineSize) ErrorContext {
  uint64_t type_ =
      0;  // 0 a hang, 1 a trap, 2 stopped for another's sake, 3 a self-abort, 4 a negative return
  uint64_t cycle_ = 0;
  uint64_t hartId_ = 0;
  uint64_t mepc_ = 0;
  uint64_t mstatus_ = 0;
  uint64_t mtval_ = 0;
  uint64_t mcause_ = 0;
  int64_t userDefinedError_ = 0;
  std::array<uint64_t, 31> gpr_{};  // from x1
};

struct StreamError {
  StreamError() = default;
  explicit StreamError(DeviceErrorCode code, DeviceId device = DeviceId{-1})
      : errorCode_(code), device_(device) {}

  std::string getString() const { return message_; }

  DeviceErrorCode errorCode_ = DeviceErrorCode::Unknown;
  DeviceId device_{};
  std::optional<StreamId> stream_;
  std::optional<uint64_t> cmShireMask_;  // of the harts that failed
  // 2,080, by the harts' numbers, with 2080 to 2111 at the end. Those of harts that did not fail are zero.
  std::optional<std::vector<ErrorContext>> errorContext_;
  std::string message_;
};

using StreamErrorCallback = std::function<void(EventId, const StreamError&)>;
// It gets the contexts' place on the card and their size, and a function that frees them.
using KernelAbortedCallback = std::function<void(EventId, std::byte*, size_t, std::function<void()>)>;

struct UserTrace {
  uint64_t buffer_ = 0;
  uint32_t buffer_size_ = 0;
  uint32_t threshold_ = 0;  // the card's runtime ignores what it triggers
  uint64_t shireMask_ = 0;
  uint64_t threadMask_ = 0;
  uint32_t eventMask_ = 0;
  uint32_t filterMask_ = 0;
};

class KernelLaunchOptions {
 public:
  void setShireMask(uint64_t shires) { shires_ = shires; }
  void setBarrier(bool waits) { barrier_ = waits; }
  void setFlushL3(bool flushes) { flushes_l3_ = flushes; }
  void setUserTracing(uint64_t buffer, uint32_t bytes, uint32_t threshold, uint64_t shires, uint64_t threads,
                      uint32_t events, uint32_t filters) {
    trace_ = UserTrace{buffer, bytes, threshold, shires, threads, events, filters};
  }
  void setStackConfig(std::byte* base, uint64_t bytes);  // of all the launch's harts together
  void setCoreDumpFilePath(const std::string& path);     // outside the subset, unless it is empty

 private:
  friend class IRuntime;

  uint64_t shires_ = 0xffffffff;
  bool barrier_ = true;
  bool flushes_l3_ = false;
  std::optional<UserTrace> trace_;
  std::optional<std::pair<uint64_t, uint64_t>> stacks_;
};

struct MemcpyList {
  struct Op {
    std::byte* src_;
    std::byte* dst_;
    size_t size_;
  };

  void addOp(std::byte* source, std::byte* destination, size_t bytes) {
    operations_.push_back({source, destination, bytes});
  }

  std::vector<Op> operations_;
};

// The limits of a MemcpyList.
struct DmaInfo {
  uint64_t maxElementSize_ = 64 << 20;
  uint64_t maxElementCount_ = 4;
};

// A program's own way to move a copy's bytes between its memory and the driver's.
enum class CmaCopyType { TO_CMA, FROM_CMA };
using CmaCopyFunction = std::function<void(const std::byte*, std::byte*, size_t, CmaCopyType)>;
inline void defaultCmaCopyFunction(const std::byte* from, std::byte* to, size_t bytes, CmaCopyType /*way*/) {
  std::copy_n(from, bytes, to);
}

// Not the vendor's: it lets a finding name the line of a call. Leave it to its default.
struct Caller {
  static Caller here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }

  const char* file;
  int line;
};

}  // namespace rt

namespace std {
inline string to_string(rt::DeviceErrorCode code) { return rt::nameOf(code); }
inline string to_string(const rt::StreamError& error) { return error.getString(); }
}  // namespace std
