// The values that a program gave to the card, computed there and read back, for `etsim compare`. They last
// only as long as the comparison.
#pragma once

#include "runtime/os/files.hpp"
#include "workloads/recording/entry_file.hpp"

namespace etsim::workloads {

struct Value {
  enum class Kind : uint8_t { given, computed, read };

  Kind kind = Kind::computed;
  std::string name = {};      // empty if its tensor is not known
  std::string identity = {};  // the same for the value that another build of the program has in its place
  std::string type = {};
  uint64_t row_length = 256;
  size_t launch = 0;                               // that computed it; else the number of those so far
  std::optional<std::vector<size_t>> inputs = {};  // the earlier values that went into it, if those are known
  double error = 0;                                // against the host's reference
  bool ends_chain = false;                         // of steps within one launch
  std::span<const std::byte> contents = {};
  std::string sha256 = {};  // in place of the contents
};

class ValueWriter {
 public:
  explicit ValueWriter(const std::filesystem::path& path) : file_(path) { file_.publish(); }

  size_t add(const Value& value);  // returns its number
  void commit() { file_.commit(); }

 private:
  EntryWriter file_;
  size_t count_ = 0;
};

struct Values {
  // Those of one more program, whose first launch has that number.
  void append(const std::filesystem::path& path, size_t first_launch);

  std::vector<Value> list;
  std::string sha256;
  std::vector<runtime::MappedFile> files;
};

}  // namespace etsim::workloads
