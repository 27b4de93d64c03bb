#include "workloads/recording/entry_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/json/serialize.hpp>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <utility>

#include "runtime/os/hash.hpp"
#include "runtime/os/interruption.hpp"

namespace etsim::workloads {
namespace {

constexpr uint32_t kRecordingVersion = 1;
constexpr char kEvent = 'E';
constexpr char kContents = 'C';

using Hash = std::array<char, 64>;

struct Header {
  std::array<char, kRecordingMagic.size()> magic;
  uint32_t version;
  uint32_t finished;
  uint64_t length;
  Hash checksum;
};

struct [[gnu::packed]] EntryHeader {
  char kind;
  uint64_t size;
  Hash sha256;
};

std::string_view text_of(const Hash& hash) { return {hash.data(), hash.size()}; }

std::string chained(const std::string& chain, char kind, std::string_view hash) {
  return runtime::sha256(fmt::format("{}{}{}", chain, kind, hash));
}

std::string checksum_of(const std::string& chain, const Header& header) {
  return runtime::sha256(fmt::format("{} {} {}", chain, header.finished, header.length));
}

}  // namespace

EntryWriter::EntryWriter(std::filesystem::path path)
    : path_(std::move(path)), process_(getpid()), length_(sizeof(Header)) {
  path_ = std::filesystem::weakly_canonical(path_);
  struct stat old {};
  const bool replaces = stat(path_.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode))
    throw std::runtime_error(path_.string() + ": a recording needs a plain file");
  partial_ = fmt::format("{}.{}.partial", path_.string(), process_);
  runtime::note_leftover(partial_);
  unlink(partial_.c_str());
  file_ =
      open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? old.st_mode & 0777 : 0666);
  commit();
}

EntryWriter::~EntryWriter() {
  discard_unless_published();
  close(file_);
}

void EntryWriter::publish() {
  if (partial_.empty() || getpid() != process_) return;
  std::filesystem::rename(partial_, path_);
  runtime::forget_leftover(std::exchange(partial_, {}));
}

void EntryWriter::discard_unless_published() {
  if (partial_.empty() || getpid() != process_) return;
  unlink(partial_.c_str());
  runtime::forget_leftover(partial_);
}

void EntryWriter::write_at(uint64_t offset, std::span<const std::byte> bytes) const {
  if (getpid() != process_) return;  // a forked child has a copy of the writer
  while (!bytes.empty()) {
    const ssize_t done =
        file_ < 0 ? -1 : pwrite(file_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0)
      throw std::runtime_error(fmt::format("{}: cannot write: {}", path_.string(), std::strerror(errno)));
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void EntryWriter::append(char kind, const std::string& hash, std::span<const std::byte> bytes) {
  EntryHeader header{kind, bytes.size(), {}};
  std::ranges::copy(hash, header.sha256.begin());
  write_at(length_, std::as_bytes(std::span(&header, 1)));
  write_at(length_ + sizeof header, bytes);
  length_ += sizeof header + bytes.size();
  chain_ = chained(chain_, kind, hash);
}

size_t EntryWriter::add_contents(std::span<const std::byte> bytes) {
  const std::string hash = runtime::sha256(bytes);
  if (!numbers_.contains(hash)) append(kContents, hash, bytes);
  return numbers_.emplace(hash, numbers_.size()).first->second;
}

void EntryWriter::add_event(const boost::json::object& event) { add_event(boost::json::serialize(event)); }

void EntryWriter::add_event(std::string_view json) {
  append(kEvent, runtime::sha256(json), std::as_bytes(std::span(json)));
}

void EntryWriter::commit(bool finished) {
  Header header{{}, kRecordingVersion, finished, length_, {}};
  std::ranges::copy(kRecordingMagic, header.magic.begin());
  std::ranges::copy(checksum_of(chain_, header), header.checksum.begin());
  write_at(0, std::as_bytes(std::span(&header, 1)));
}

Entries::Entries(std::string name, std::span<const std::byte> bytes) : name(std::move(name)) {
  const auto refuse_if = [&](bool wrong, std::string_view cause, uint64_t number) {
    if (wrong)
      throw std::invalid_argument(
          fmt::format("{}: {}", this->name, fmt::format(fmt::runtime(cause), number)));
  };
  constexpr std::string_view kDamaged = "the recording is damaged, in the entry at byte {}; record it again";
  Header header{};
  refuse_if(bytes.size() < sizeof header, "the recording is cut short, after {} bytes", bytes.size());
  std::memcpy(&header, bytes.data(), sizeof header);
  refuse_if(!std::ranges::equal(header.magic, kRecordingMagic) || header.version == 0 ||
                header.length < sizeof header,
            kDamaged, 0);
  refuse_if(header.version > kRecordingVersion, "the recording is of version {}, and needs a newer etsim",
            header.version);
  refuse_if(header.length > bytes.size(), "the recording is cut short: it should have {} bytes",
            header.length);
  for (uint64_t at = sizeof header; at < header.length;) {
    EntryHeader entry{};
    refuse_if(header.length - at < sizeof entry, kDamaged, at);
    std::memcpy(&entry, &bytes[at], sizeof entry);
    refuse_if(
        entry.size > header.length - at - sizeof entry || (entry.kind != kEvent && entry.kind != kContents),
        kDamaged, at);
    const std::span<const std::byte> held = bytes.subspan(at + sizeof entry, entry.size);
    refuse_if(runtime::sha256(held) != text_of(entry.sha256), kDamaged, at);
    if (entry.kind == kEvent) events.emplace_back(reinterpret_cast<const char*>(held.data()), held.size());
    if (entry.kind == kContents) contents.push_back(held);
    sha256 = chained(sha256, entry.kind, text_of(entry.sha256));
    at += sizeof entry + held.size();
  }
  refuse_if(checksum_of(sha256, header) != text_of(header.checksum), kDamaged, 0);
  finished = header.finished != 0;
}

JsonDocument Entries::event(size_t index) const {
  return {fmt::format("{}, event {}", name, index), events.at(index)};
}

std::span<const std::byte> Entries::contents_of(const JsonField& number) const {
  return contents[number.integer(0, std::ssize(contents) - 1)];
}

bool is_recording(const std::filesystem::path& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return false;  // what is read from a pipe is gone
  // By its start alone, so that one which is cut or damaged there gets the right message too.
  std::string start(kRecordingMagic.find('e', 1), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return kRecordingMagic.starts_with(start);
}

}  // namespace etsim::workloads
