// A quick hash of 128 bits, for the cache's keys and for checksums.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace etsim::runtime {

using Digest = std::array<uint64_t, 2>;

Digest digest_of(std::span<const std::byte> bytes);

// Different lists of facts give different digests.
class Facts {
 public:
  template <class... Values>
  explicit Facts(const Values&... values) {
    add(values...);
  }

  template <class... Values>
  Facts& add(const Values&... values) {
    (add_one(values), ...);
    return *this;
  }

  Digest digest() const { return digest_of(std::as_bytes(std::span(text_))); }

 private:
  void add_one(std::string_view text) { add_one(digest_of(std::as_bytes(std::span(text)))); }
  void add_one(std::span<const std::byte> bytes) { add_one(digest_of(bytes)); }
  void add_one(const Digest& digest) { add(digest[0], digest[1]); }
  void add_one(uint64_t number) { text_.append(reinterpret_cast<const char*>(&number), sizeof number); }

  std::string text_;
};

}  // namespace etsim::runtime
