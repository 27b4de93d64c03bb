#include "sim/debug/hart_picture.hpp"

namespace etsim::sim::debug {

HartPicture::HartPicture(const soc::ChipView& chip, const MemoryView& memory, unsigned hart)
    : state(chip.state(hart)), memory_(&memory) {
  for (const soc::OpenAccess& access : chip.open_accesses(hart)) finish(access);
}

std::vector<std::byte> HartPicture::read(uint64_t address, size_t size) const {
  std::vector<std::byte> bytes;
  while (bytes.size() < size) {
    const uint64_t next = address + bytes.size();
    const std::optional<soc::Line> line = memory_->line(state.id, soc::line_of(next));
    if (!line) break;
    bytes.insert(bytes.end(), line->bytes.begin() + next % soc::kLineBytes, line->bytes.end());
  }
  bytes.resize(std::min(bytes.size(), size));
  for (const soc::OpenAccess& store : stores_) {
    const uint32_t touched = isa::bytes_touched(*store.in, store.target);
    for (unsigned byte = 0; byte < isa::kVectorBytes; ++byte) {
      const uint64_t offset = store.target.address + byte - address;
      if (isa::bit(touched, byte) && offset < bytes.size()) bytes[offset] = store.bytes[byte];
    }
  }
  return bytes;
}

void HartPicture::note_result(const isa::Instruction& in, bool is_known) {
  const uint64_t slot = in.result < isa::kMaskSlots ? uint64_t{1} << in.result : 0;
  unknown_ = is_known ? unknown_ & ~slot : unknown_ | slot;
}

void HartPicture::finish(const soc::OpenAccess& access) {
  const isa::Instruction& in = *access.in;
  if (access.is_answered) return isa::finish_load(state, in, access.target, access.bytes.data());
  if (in.memory.direction == isa::Direction::store) return stores_.push_back(access);
  const std::vector<std::byte> bytes = read(access.target.address, in.span_bytes);
  const bool is_known = in.memory.scope == isa::Scope::cached && bytes.size() == in.span_bytes;
  if (is_known) isa::finish_load(state, in, access.target, bytes.data());
  note_result(in, is_known);
  if (in.memory.direction != isa::Direction::atomic || bytes.size() != in.span_bytes) return;
  const unsigned size = in.span_bytes;
  const uint64_t result = isa::atomic_result(in.memory.atomic, size, isa::read_unsigned(bytes.data(), size),
                                             isa::read_unsigned(access.bytes.data(), size), state.x[31]);
  std::memcpy(stores_.emplace_back(access).bytes.data(), &result, size);
}

std::vector<isa::Target> HartPicture::targets(const isa::Instruction& in) const {
  if (in.memory.shape != isa::Shape::lanes) return {isa::target_of(state, in)};
  std::vector<isa::Target> all;
  for (unsigned lane = 0; lane < isa::kLanes; ++lane) {
    if (isa::bit(state.m[0], lane)) all.push_back(isa::target_of_lane(state, in, lane));
  }
  return all;
}

bool HartPicture::step(const isa::Instruction& in) {
  if (in.unit >= isa::Unit::system_call || (in.registers & unknown_) != 0) return false;
  if (in.unit < isa::Unit::load) {
    const isa::Outcome outcome = in.execute(state, in);
    if (outcome != isa::Outcome::next) return outcome == isa::Outcome::jumped;
  } else if (in.unit == isa::Unit::csr) {
    const isa::CsrInfo* csr = isa::permitted_csr(state, in);
    if (csr == nullptr) return false;
    csr->kind == isa::CsrKind::hart ? isa::access_hart_csr(state, in) : note_result(in, false);
  } else if (in.has(isa::kUsesL1)) {
    for (const isa::Target& target : targets(in)) {
      soc::OpenAccess access{&in, target, {}, false};
      if (in.memory.direction != isa::Direction::load)
        isa::write_store_data(state, in, target, access.bytes.data());
      finish(access);
    }
  }
  state.pc += in.length;
  return true;
}

}  // namespace etsim::sim::debug
