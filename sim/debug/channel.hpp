// The bytes between GDB and the stub.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace etsim::sim::debug {

// Its text says why.
struct ConnectionEnded : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Both throw ConnectionEnded.
class Channel {
 public:
  virtual ~Channel() = default;

  // Without `patience`, it waits until there is one.
  virtual std::optional<char> get(std::optional<std::chrono::milliseconds> patience) = 0;
  virtual void put(std::string_view bytes) = 0;
};

// On 127.0.0.1 alone: whoever connects reads all of the simulated memory.
class Listener {
 public:
  explicit Listener(uint16_t port);  // 0 for any. Throws std::invalid_argument if it is taken
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  uint16_t port() const { return port_; }
  std::unique_ptr<Channel> accept() const;

 private:
  int socket_;
  uint16_t port_;
};

}  // namespace etsim::sim::debug
