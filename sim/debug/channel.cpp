#include "sim/debug/channel.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "runtime/os/system_call.hpp"

namespace etsim::sim::debug {
namespace {

constexpr int kOn = 1;

class SocketChannel final : public Channel {
 public:
  explicit SocketChannel(int socket) : socket_(socket) {
    const timeval longest_send{.tv_sec = 10, .tv_usec = 0};
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof kOn);
    setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &longest_send, sizeof longest_send);
  }
  ~SocketChannel() override { close(socket_); }
  SocketChannel(const SocketChannel&) = delete;
  SocketChannel& operator=(const SocketChannel&) = delete;

  std::optional<char> get(std::optional<std::chrono::milliseconds> patience) override {
    if (next_ == end_) {
      pollfd waiting{.fd = socket_, .events = POLLIN, .revents = 0};
      if (TEMP_FAILURE_RETRY(poll(&waiting, 1, patience ? static_cast<int>(patience->count()) : -1)) == 0)
        return std::nullopt;
      const ssize_t count = TEMP_FAILURE_RETRY(recv(socket_, buffer_.data(), buffer_.size(), 0));
      if (count <= 0) throw ConnectionEnded("the connection to GDB was dropped");
      next_ = 0;
      end_ = count;
    }
    return buffer_[next_++];
  }

  void put(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
      if (count <= 0) throw ConnectionEnded("the connection to GDB was dropped");
      bytes.remove_prefix(count);
    }
  }

 private:
  int socket_;
  std::array<char, 4096> buffer_{};
  size_t next_ = 0;
  size_t end_ = 0;
};

}  // namespace

Listener::Listener(uint16_t port) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  runtime::check_call(socket_ >= 0, "no socket for GDB");
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof kOn);
  auto* const any = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_, any, size) != 0 || listen(socket_, 1) != 0 || getsockname(socket_, any, &size) != 0) {
    const std::string cause = std::strerror(errno);
    close(socket_);
    throw std::invalid_argument(fmt::format("cannot wait for GDB on 127.0.0.1:{}: {}", port, cause));
  }
  port_ = ntohs(address.sin_port);
}

Listener::~Listener() { close(socket_); }

std::unique_ptr<Channel> Listener::accept() const {
  const auto connection =
      static_cast<int>(TEMP_FAILURE_RETRY(accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC)));
  runtime::check_call(connection >= 0, "no connection from GDB");
  return std::make_unique<SocketChannel>(connection);
}

}  // namespace etsim::sim::debug
