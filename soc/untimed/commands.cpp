// CSRs and system calls without time: every operation is over when its instruction is.
#include "soc/untimed/interpreter.hpp"

namespace etsim::soc::untimed {

using isa::CsrKind;
using Role = tensor::Reduce::Role;

Interpreter::TensorState& Interpreter::tensor_of(const Hart& hart) {
  std::unique_ptr<TensorState>& tensor = minion_of(hart).tensor;
  if (tensor == nullptr) tensor = std::make_unique<TensorState>();
  return *tensor;
}

void Interpreter::note_mode_change(Minion& minion, L1Mode from) {
  if (minion.cache_control.mode != from && minion.tensor != nullptr) minion.tensor->storage.scratchpad = {};
}

Interpreter::Step Interpreter::access_csr(Hart& hart, const isa::Instruction& in) {
  isa::HartState& state = hart.state;
  const isa::CsrInfo* csr = isa::permitted_csr(state, in);
  if (csr == nullptr) return illegal(hart);
  if (csr->kind == CsrKind::hart) {
    isa::access_hart_csr(state, in);
    return Step::done;
  }
  Minion& minion = minion_of(hart);
  // With no clock, the counters go by the hart's instructions, so that a timed delay still ends.
  uint64_t result = csr->kind == CsrKind::counter ? cycles_before_launch_ + hart.retired : 0;
  log_.read_a_counter |= csr->kind == CsrKind::counter;
  if (csr->kind == CsrKind::cache_control) result = minion.cache_control.read();
  const uint64_t value = isa::csr_value(state, in, result);
  const bool reducing = state.thread() == 0 && minion.reduce.role != Role::none;
  Step step = Step::done;
  switch (isa::writes_csr(in) ? csr->kind : CsrKind::hart) {
    case CsrKind::cache_control: {
      const L1Mode mode = minion.cache_control.mode;
      minion.cache_control.write(value, state.thread());
      note_mode_change(minion, mode);
      break;
    }
    case CsrKind::barrier: result = barriers_.arrive(value); break;
    case CsrKind::credit:
      if (state.credits[value & 1] == 0) return Step::waiting;
      --state.credits[value & 1];
      hart.just_released = true;
      hart.turns_to_wait = Hart::kTurnsOfFirstWait;
      break;
    case CsrKind::stall: return Step::waiting;
    case CsrKind::wait:
      if (hart.turns_to_wait != 0) {
        --hart.turns_to_wait;
        return Step::gives_way;
      }
      if (reducing && static_cast<isa::Wait>(value & 15) == isa::Wait::reduce) return Step::waiting;
      break;
    case CsrKind::cache_operation:
      step = cache_operation(hart, CacheCommand(csr->number, value, state));
      break;
    case CsrKind::tensor:
      if (reducing && csr->number != isa::kTensorLoad) return Step::waiting;
      step = tensor_operation(hart, csr->number, value);
      break;
    default: break;
  }
  if (step != Step::done) return step;
  if (csr->kind != CsrKind::cache_operation && csr->kind != CsrKind::wait) hart.loop.note_effect();
  state.x[in.rd] = result;
  return Step::done;
}

Interpreter::Step Interpreter::cache_operation(Hart& hart, const CacheCommand& command) {
  const bool publishes = command.writes_back() && command.level > Level::l2;
  const bool moves_data = command.csr == isa::kTensorLoadL2 || command.csr == isa::kLockVa;
  const uint64_t last = command.address_of(std::bit_width(command.lines | 1U) - 1);
  const auto [lowest, highest] = std::minmax(command.address, last);
  if (!moves_data && memory_.in_dram(lowest) && memory_.in_dram(highest) &&
      !(publishes && view_.may_hold(lowest, highest)))
    return Step::done;
  for (unsigned line = 0; line < tensor::kMaxRows && !alone_; ++line) {
    const uint64_t address = command.address_of(line);
    const bool leaves = publishes ? view_.holds(address) : moves_data && view_.is_foreign(address);
    if (isa::bit(command.lines, line) && leaves) return Step::needs_the_chip;
  }
  for (unsigned rest = command.lines; rest != 0; rest &= rest - 1) {
    const unsigned line = std::countr_zero(rest);
    const uint64_t address = command.address_of(line);
    const bool bad_destination =
        command.csr == isa::kTensorLoadL2 && !memory_.is_memory(command.destination_of(line), id_);
    if (!memory_.is_memory(address, id_) || command.is_bus_error(line) || bad_destination) {
      log_.command_fault(hart.state, hart.state.pc, bad_destination ? command.destination_of(line) : address);
      break;
    }
    if (publishes) view_.publish(address);
    if (command.csr == isa::kLockVa) view_.write(address, kWholeLine) = {};
    if (command.csr == isa::kTensorLoadL2)
      view_.write(command.destination_of(line), kWholeLine) = view_.read(address);
  }
  if (moves_data) hart.loop.note_effect();
  return Step::done;
}

Interpreter::Step Interpreter::tensor_load(Hart& hart, const tensor::Load& load) {
  for (unsigned source = 0; source < load.sources() && !alone_; ++source) {
    if (view_.is_foreign(load.address_of(source))) return Step::needs_the_chip;
  }
  TensorState& tensor = tensor_of(hart);
  if (load.to_ten_b) tensor.ten_b_lines = load.lines;
  for (unsigned source = 0; source < load.sources(); ++source) {
    if (!load.needs(source)) continue;
    const uint64_t address = load.address_of(source);
    if (!memory_.is_memory(address, id_)) {
      log_.command_fault(hart.state, hart.state.pc, address);
      break;
    }
    if (load.to_ten_b) {
      tensor.ten_b[source] = view_.read(address);
    } else {
      load.place(source, view_.read(address), tensor.storage.scratchpad);
    }
  }
  return Step::done;
}

// Its rows pass the L2 by, so other shires can see them at once.
Interpreter::Step Interpreter::tensor_store(Hart& hart, const tensor::Store& store) {
  for (unsigned row = 0; row < store.rows && !alone_; ++row) {
    const uint64_t address = store.address_of(row);
    if (!in_scratchpad(address) || view_.is_foreign(address)) return Step::needs_the_chip;
  }
  for (unsigned row = 0; row < store.rows; ++row) {
    const uint64_t address = store.address_of(row);
    if (!memory_.is_memory(address, id_)) {
      log_.command_fault(hart.state, hart.state.pc, address);
      break;
    }
    view_.use_shared(address, [&](Line& line) {
      store.read_row(row, hart.state, tensor_of(hart).storage.scratchpad, line);
    });
  }
  return Step::done;
}

Interpreter::Step Interpreter::tensor_operation(Hart& hart, isa::Csr csr, uint64_t value) {
  isa::HartState& state = hart.state;
  Minion& minion = minion_of(hart);
  const bool has_scratchpad = minion.cache_control.mode == L1Mode::scratchpad;
  const auto refused = [&](uint16_t error) {
    state.tensor_error |= error;
    return error != 0;
  };
  switch (csr) {
    case isa::kTensorLoad: {
      const tensor::Load load(value, state);
      return refused(load.error(has_scratchpad)) ? Step::done : tensor_load(hart, load);
    }
    case isa::kTensorStore: {
      const tensor::Store store(value, state);
      return refused(store.error(has_scratchpad)) ? Step::done : tensor_store(hart, store);
    }
    case isa::kTensorFma: {
      const tensor::Fma fma(value, state);
      if (!fma.is_legal()) return illegal(hart);
      TensorState& tensor = tensor_of(hart);
      if (refused(fma.error(has_scratchpad, std::exchange(tensor.ten_b_lines, 0)))) break;
      fma.execute(state, tensor.storage, tensor.ten_b, program_.ignores_flags());
      break;
    }
    case isa::kTensorQuant: {
      const tensor::Quant quant(value, state);
      if (!quant.is_legal()) return illegal(hart);
      if (!refused(quant.error(has_scratchpad))) quant.execute(state, tensor_of(hart).storage.scratchpad);
      break;
    }
    default:
      minion.reduce = tensor::Reduce(value, state);
      if (!minion.reduce.legal) return illegal(hart);
      refused(minion.reduce.error());
  }
  return Step::done;
}

bool Interpreter::meet_partner(unsigned number) {
  tensor::Reduce& receive = minions_[number].reduce;
  if (receive.role != Role::receive || receive.partner >= kHartIds / kHartsPerMinion) return false;
  Interpreter& shire = *chip_[receive.partner / kMinionsPerShire];
  const unsigned partner = receive.partner % kMinionsPerShire;
  tensor::Reduce& send = shire.minions_[partner].reduce;
  if (send.role != Role::send || send.partner != id_ * kMinionsPerShire + number) return false;
  const isa::HartState& sender = shire.harts_[partner * kHartsPerMinion].state;
  for (unsigned index = 0; index < std::min(send.count, receive.count); ++index) {
    receive.receive(index, sender.f[send.register_number(index)], harts_[number * kHartsPerMinion].state);
  }
  send.role = Role::none;
  if (send.count >= receive.count) receive.role = Role::none;
  return true;
}

Interpreter::Step Interpreter::system_call(Hart& hart) {
  isa::HartState& state = hart.state;
  Minion& minion = minion_of(hart);
  const uint64_t argument = state.x[kA1];
  int64_t result = 0;
  switch (state.x[kA0]) {
    case kReturn:
      if (state.thread() == 0 && minion.reduce.role != Role::none) return Step::waiting;
      ++hart.retired;
      log_.returned(state);
      return Step::ended;
    case kEvictBySetAndWay:
    case kFlushBySetAndWay:
    case kEvictL1:
    case kEvictL1AndL2: {
      // Which lines an L1 would hold is not known here, so all of the shire's go.
      const uint64_t level = state.x[kA0] == kEvictL1 ? state.x[kA2] : argument >> 58;
      if (state.x[kA0] != kEvictL1AndL2 && static_cast<Level>(level & 3) <= Level::l2) break;
      if (!alone_) return Step::needs_the_chip;
      view_.publish_all();
      break;
    }
    case kLockWay: {
      CacheCommand lock(isa::kLockVa, line_of(isa::bits(argument, 39, 0)), state);
      if (const Step step = cache_operation(hart, lock); step != Step::done) return step;
      break;
    }
    case kSetL1Mode: {
      const L1Mode mode = minion.cache_control.mode;
      minion.cache_control.set_mode(argument != 0, state.x[kA2] != 0);
      note_mode_change(minion, mode);
      break;
    }
    case kUnlockWay:
    case kInvalidateInstructions:
    case kFlushL3: break;
    case kBankOperation: {
      const std::optional<ShireRegister> target = bank_register_of(state, id_);
      if (target && !alone_) return Step::needs_the_chip;
      if (target && static_cast<BankCommand>(state.x[kA3]) <= BankCommand::evict_l2)
        chip_[target->shire]->view().publish_all();
      result = target ? 0 : -1;
      break;
    }
    case kSampleCacheCounter:
    case kSampleMemoryCounter: {
      // Without caches there are no accesses to count.
      log_.read_a_counter = true;
      const bool of_cache = state.x[kA0] == kSampleCacheCounter;
      const uint64_t counter = state.x[of_cache ? kA3 : kA2];
      if (!of_cache && argument >= kMemoryShires) break;
      if (counter == kSampledCycles) result = static_cast<int64_t>(cycles_before_launch_ + hart.retired);
      if (of_cache ? !bank_register_of(state, id_) : counter >= kSampledCounters) result = -1;
      break;
    }
    default: result = -1;
  }
  hart.loop.note_effect();
  state.x[kA0] = result;
  return Step::done;
}

}  // namespace etsim::soc::untimed
