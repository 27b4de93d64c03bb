// The file under a recording: events in JSON, and the contents that they refer to by number, each stored
// once.
//
// All numbers are little-endian. The header is 16 bytes of magic, the version (4 bytes), whether the writer
// finished (4), the length that counts (8) and a checksum (64). Each entry is its kind (1), its size (8), the
// SHA-256 of its bytes (64) and those. Hashes are in hexadecimal.
#pragma once

#include <sys/types.h>

#include <boost/json/object.hpp>
#include <filesystem>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "workloads/input/json_input.hpp"

namespace etsim::workloads {

inline constexpr std::string_view kRecordingMagic = "etsim-recording\n";

// Throws std::runtime_error if it cannot write.
class EntryWriter {
 public:
  explicit EntryWriter(std::filesystem::path path);
  ~EntryWriter();
  EntryWriter(const EntryWriter&) = delete;
  EntryWriter& operator=(const EntryWriter&) = delete;

  size_t add_contents(std::span<const std::byte> bytes);
  void add_event(const boost::json::object& event);
  void add_event(std::string_view json);
  // What has been added now counts, even if the process is killed.
  void commit(bool finished = false);
  // Until this call it has another name, and any older file at its path stays.
  void publish();
  void discard_unless_published();

 private:
  void append(char kind, const std::string& hash, std::span<const std::byte> bytes);
  void write_at(uint64_t offset, std::span<const std::byte> bytes) const;

  std::filesystem::path path_;
  std::filesystem::path partial_;
  pid_t process_;
  int file_ = -1;
  uint64_t length_;
  std::string chain_;
  std::unordered_map<std::string, size_t> numbers_;
};

struct Entries {
  // The bytes must outlive it. Throws std::invalid_argument, naming the file, if they are damaged or cut.
  Entries(std::string name, std::span<const std::byte> bytes);

  JsonDocument event(size_t index) const;
  std::span<const std::byte> contents_of(const JsonField& number) const;

  std::string name;
  std::string sha256;  // of the entries
  bool finished = false;
  std::vector<std::string_view> events;
  std::vector<std::span<const std::byte>> contents;
};

bool is_recording(const std::filesystem::path& path);

}  // namespace etsim::workloads
