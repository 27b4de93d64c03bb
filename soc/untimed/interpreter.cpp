#include "soc/untimed/interpreter.hpp"

namespace etsim::soc::untimed {
namespace {

using isa::Direction;
using isa::Instruction;
using isa::Unit;

constexpr int64_t kInstructionsPerRound = 2048;
constexpr int64_t kInstructionsBetweenSignals = 32;
constexpr unsigned kMostSignalsInARow = 128;

}  // namespace

Interpreter::Interpreter(const AddressSpace& memory, const Launch& launch, const isa::Program& program,
                         Translator* translator, unsigned id, uint64_t cycles_before_launch, Chip chip)
    : memory_(memory),
      program_(program),
      translator_(translator),
      id_(id),
      cycles_before_launch_(cycles_before_launch),
      chip_(chip),
      view_(memory, id) {
  for (unsigned number = 0; number < kHartsPerShire; ++number) {
    if (!is_launched(launch.shire_mask, launch.minion_mask, id * kHartsPerShire + number)) continue;
    start_hart(harts_[number].state, id * kHartsPerShire + number, memory, launch);
    harts_[number].status = Hart::Status::running;
  }
}

bool Interpreter::run_round() {
  alone_ = false;
  bool progress = false;
  for (Hart& hart : harts_) {
    if (hart.status == Hart::Status::finished) continue;
    const uint64_t before = hart.retired;
    run(hart, kInstructionsPerRound);
    progress |= hart.retired != before || hart.status == Hart::Status::running;
  }
  return progress;
}

bool Interpreter::run_alone() {
  alone_ = true;
  bool progress = false;
  for (unsigned number = 0; number < kHartsPerShire; ++number) {
    if (harts_[number].status == Hart::Status::needs_the_chip) {
      signalled_another_shire_ = false;
      run(harts_[number], 1);
      // A loop that releases the shires runs to its end, or they would start whole rounds apart.
      for (unsigned signals = 0;
           signals < kMostSignalsInARow && std::exchange(signalled_another_shire_, false) &&
           harts_[number].status == Hart::Status::running;
           ++signals) {
        run(harts_[number], kInstructionsBetweenSignals);
      }
      progress = true;
    }
    if (number % kHartsPerMinion == 0) progress |= meet_partner(number / kHartsPerMinion);
  }
  return progress;
}

// Null if reading it may fault, or may need the chip.
inline const Line* Interpreter::line_at_hand(uint64_t address) {
  if (const Line* line = view_.recent(address)) return line;
  return memory_.in_dram(address) && !view_.is_foreign(address) ? &view_.read(address) : nullptr;
}

inline Interpreter::Step Interpreter::load(Hart& hart, const Instruction& in) {
  const isa::Target target = isa::target_of(hart.state, in);
  const Line* line = line_at_hand(target.address);
  if (line == nullptr || target.address % kLineBytes + in.span_bytes > kLineBytes) [[unlikely]] {
    return access_one(hart, in, target);
  }
  isa::finish_load(hart.state, in, target, line->at(target.address));
  return Step::done;
}

inline bool Interpreter::goes_on(Hart& hart, Step step) {
  if (step == Step::done) [[likely]] {
    return true;
  }
  constexpr std::array kStatus{Hart::Status::running, Hart::Status::needs_the_chip, Hart::Status::waiting,
                               Hart::Status::finished, Hart::Status::running};
  hart.status = kStatus[static_cast<unsigned>(step)];
  return false;
}

// Does a whole gather whose elements are aligned to the first, and lie in the 32 bytes from there.
inline bool Interpreter::gather_neighbours(isa::HartState& state, const Instruction& in) {
  constexpr unsigned kHalf = isa::kVectorBytes;
  if (in.memory.direction != Direction::load || state.m[0] != isa::kAllLanes || state.gather_progress != 0)
    return false;
  const unsigned size = in.memory.element_bytes;
  const isa::Vector& offsets = state.f[in.rs1];
  const isa::Vector apart = offsets - offsets[0];
  const auto any = [](auto lanes) {
    const auto words = std::bit_cast<std::array<uint64_t, 4>>(lanes);
    return (words[0] | words[1] | words[2] | words[3]) != 0;
  };
  const uint64_t first = isa::target_of_lane(state, in, 0).address;
  if (any((apart & ~(kHalf - size)) |
          (isa::Vector)((isa::SignedVector)offsets < static_cast<int32_t>(offsets[0]))) ||
      first % size != 0)
    return false;
  const auto half_at = [&](uint64_t address) -> const std::byte* {
    const Line* line = line_at_hand(address);
    return line != nullptr ? line->at(address) : nullptr;
  };
  const uint64_t start = first - first % kHalf;
  const isa::Vector within = apart + static_cast<uint32_t>(first % kHalf);
  const auto is_upper = (isa::Vector)(within >= kHalf);
  const std::byte* const lower = half_at(start);
  const std::byte* const upper = any(is_upper) ? half_at(start + kHalf) : lower;
  if (lower == nullptr || upper == nullptr) return false;
  const isa::Vector words = (isa::pick_words(isa::read_as<isa::Vector>(lower), within) & ~is_upper) |
                            (isa::pick_words(isa::read_as<isa::Vector>(upper), within) & is_upper);
  state.f[in.rd] = isa::extend_elements(words, within, size);
  return true;
}

inline Interpreter::Step Interpreter::step(Hart& hart, const Instruction& in) {
  if (in.unit == Unit::load) return load(hart, in);
  if (in.unit == Unit::store) {
    const isa::Target target = isa::target_of(hart.state, in);
    if (view_.is_own_stack(target.address) && target.address % kLineBytes + in.span_bytes <= kLineBytes &&
        !in.has(isa::kPacked)) {
      isa::write_store_data(hart.state, in, target, view_.write(target.address, 0).at(target.address));
      hart.loop.note_effect();
      return Step::done;
    }
  }
  return in.unit == Unit::gather && gather_neighbours(hart.state, in) ? Step::done : step_slowly(hart, in);
}

// Returns whether the turn goes on.
bool Interpreter::run_translated(Hart& hart, int64_t& left) {
  struct OwnTurn : Turn {
    Interpreter& self;
    Hart& hart;
    std::exception_ptr failure = {};  // it cannot pass through translated code
  };
  const auto access = [](Turn& base, const Instruction& in) {
    auto& turn = static_cast<OwnTurn&>(base);
    try {
      return turn.self.goes_on(turn.hart, turn.self.step(turn.hart, in));
    } catch (...) {
      turn.failure = std::current_exception();
      return false;
    }
  };
  OwnTurn turn{{&hart.state, view_.lookups(), access, left}, *this, hart};
  const bool may_go_on = translator_->run(turn);
  if (turn.failure) std::rethrow_exception(turn.failure);
  left = turn.left;
  return may_go_on;
}

void Interpreter::run(Hart& hart, int64_t budget) {
  isa::HartState& state = hart.state;
  const bool reducing = state.thread() == 0 && minion_of(hart).reduce.role != tensor::Reduce::Role::none;
  const bool translates = translator_ != nullptr && !alone_ && !reducing;
  const Instruction* in = &program_.at(state.pc);
  hart.status = Hart::Status::running;
  int64_t left = budget;
  while (!alone_ || left > 0) {
    if (translates && !hart.loop.is_watching()) {
      if (!run_translated(hart, left)) break;
      in = &program_.at(state.pc);
    }
    if (reducing && in->has(isa::kUsesVectorUnit)) [[unlikely]] {
      hart.status = Hart::Status::waiting;
      break;
    }
    if (in->unit < Unit::load) {
      const isa::Outcome outcome = in->execute(state, *in);
      if (outcome == isa::Outcome::jumped) {
        hart.loop.note_jump(state);
        if (--left <= 0) break;
        in = &program_.at(state.pc);
        continue;
      }
      if (outcome == isa::Outcome::illegal && !goes_on(hart, illegal(hart))) break;
    } else if (!goes_on(hart, step(hart, *in))) {
      break;
    }
    --left;
    state.pc += in->length;
    // From here on its registers may be spoken for.
    if (in->unit == Unit::csr && in->immediate == isa::kTensorReduce) break;
    in = &isa::Program::after(*in);
  }
  hart.retired += budget - left;
}

Interpreter::Step Interpreter::illegal(Hart& hart) {
  log_.illegal_instruction(hart.state, program_);
  return Step::ended;
}

Interpreter::Step Interpreter::step_slowly(Hart& hart, const Instruction& in) {
  switch (in.unit) {
    case Unit::store:
      // On the card a barrier's harts leave it together, and kernels reuse a slot that the others read first
      // thing. Here each hart runs ahead in its turn, so it lets the others have theirs before it stores.
      if (hart.just_released) [[unlikely]] {
        const uint64_t address = isa::target_of(hart.state, in).address;
        hart.just_released = !in_scratchpad(address) && address < kStackTop;
        if (!hart.just_released) return Step::gives_way;
      }
      [[fallthrough]];
    case Unit::gather:
    case Unit::bypass: return access_memory(hart, in);
    case Unit::fence: return Step::done;
    case Unit::csr: return access_csr(hart, in);
    case Unit::system_call: return system_call(hart);
    default: return illegal(hart);
  }
}

Interpreter::Step Interpreter::access_memory(Hart& hart, const Instruction& in) {
  isa::HartState& state = hart.state;
  if (in.memory.shape != isa::Shape::lanes) return access_one(hart, in, isa::target_of(state, in));
  const bool plain_load = in.unit == Unit::gather && in.memory.direction == Direction::load &&
                          in.memory.scope == isa::Scope::cached;
  for (unsigned lane = std::exchange(state.gather_progress, 0); lane < isa::kLanes; ++lane) {
    if (!isa::bit(state.m[0], lane)) continue;
    const isa::Target target = isa::target_of_lane(state, in, lane);
    const Line* line = plain_load ? view_.recent(target.address) : nullptr;
    if (line != nullptr && target.address % kLineBytes + in.span_bytes <= kLineBytes) {
      isa::finish_load(state, in, target, line->at(target.address));
    } else if (const Step step = access_one(hart, in, target); step != Step::done) {
      state.gather_progress = lane;
      return step;
    }
  }
  return Step::done;
}

Interpreter::Step Interpreter::access_one(Hart& hart, const Instruction& in, const isa::Target& target) {
  const uint64_t address = target.address;
  const uint32_t touched = isa::bytes_touched(in, target);
  if (touched == 0) return Step::done;
  const bool global = in.memory.scope == isa::Scope::global;
  if (in.memory.scope != isa::Scope::cached || !memory_.well_inside_dram(address) || address < kStackTop) {
    if (auto refusal = memory_.refusal(in, address, touched, id_)) {
      log_.bad_address(hart.state, hart.state.pc, std::move(*refusal));
      return Step::ended;
    }
    if (in_esrs(address)) return access_register(hart, in, address);
    const bool foreign = view_.is_foreign(address) || view_.is_foreign(address + in.span_bytes - 1);
    if ((global || foreign) && !alone_) return Step::needs_the_chip;
  }

  // The access lies in one line or two.
  const unsigned in_first = std::min<unsigned>(isa::kVectorBytes, kLineBytes - address % kLineBytes);
  const std::array<uint64_t, 2> parts{isa::bits(touched, in_first - 1, 0), uint64_t{touched} >> in_first};
  std::array<std::byte, isa::kVectorBytes> old{};
  std::array<std::byte, isa::kVectorBytes> data{};
  const Direction direction = in.memory.direction;
  if (direction != Direction::load) isa::write_store_data(hart.state, in, target, data.data());
  for (unsigned part = 0; part < 2; ++part) {
    if (parts[part] == 0) continue;
    const unsigned offset = part * in_first;
    const uint64_t at = address + offset;
    if (direction != Direction::store) {
      const auto load = [&](const Line& line) { isa::copy_bytes(&old[offset], line.at(at), parts[part]); };
      global ? view_.use_shared(at, load) : load(view_.read(at));
    }
    if (direction == Direction::atomic) {
      const uint64_t result =
          isa::atomic_result(in.memory.atomic, in.span_bytes, isa::read_as<uint64_t>(old.data()),
                             isa::read_as<uint64_t>(data.data()), hart.state.x[31]);
      std::memcpy(data.data(), &result, sizeof result);
    }
    if (direction == Direction::store || (direction == Direction::atomic && data != old)) {
      const auto store = [&](Line& line) { isa::copy_bytes(line.at(at), &data[offset], parts[part]); };
      global ? view_.use_shared(at, store) : store(view_.write(at, parts[part] << at % kLineBytes));
      hart.loop.note_effect();
    }
  }
  if (direction != Direction::store) isa::finish_load(hart.state, in, target, old.data());
  return Step::done;
}

Interpreter::Step Interpreter::access_register(Hart& hart, const Instruction& in, uint64_t address) {
  const ShireRegister target = *find_register(address, id_);
  if (target.shire != id_ && !alone_) return Step::needs_the_chip;
  Interpreter& owner = *chip_[target.shire];
  hart.loop.note_effect();
  if (in.memory.direction == Direction::load) {
    // Drains and prefetches are over at once.
    hart.state.x[in.rd] = target.kind == ShireRegister::barrier ? owner.barriers_.counts[target.number]
                          : target.kind == ShireRegister::bank_drain
                              ? ShireRegister::kBankIsIdle
                              : target.kind == ShireRegister::code_prefetch;
  } else if (const uint64_t value = hart.state.x[in.rs3]; target.kind == ShireRegister::barrier) {
    owner.barriers_.counts[target.number] = static_cast<uint8_t>(value);
  } else if (target.kind == ShireRegister::credit) {
    // After a barrier across the chip, kernels have each shire evict a tensor and read it at once. On the
    // card the writers' evicts mostly win that race, and here they always do.
    if (target.shire != id_) {
      for (const auto& shire : chip_) shire->view().publish_all();
      signalled_another_shire_ = true;
    }
    for (auto minions = static_cast<uint32_t>(value); minions != 0; minions &= minions - 1) {
      isa::add_credit(owner.harts_[kHartsPerMinion * std::countr_zero(minions) + target.number / 2].state,
                      target.number % 2);
    }
  }
  return Step::done;
}

}  // namespace etsim::soc::untimed
