#include "soc/chip.hpp"

#include <fmt/format.h>

#include <list>
#include <stdexcept>

#include "soc/fabric/dram.hpp"
#include "soc/machine.hpp"
#include "soc/support/picoseconds.hpp"
#include "soc/untimed/run.hpp"

namespace etsim::soc {
namespace {

struct MinionModule : sc_core::sc_module {
  explicit MinionModule(const sc_core::sc_module_name& name) : sc_module(name) {}
};

struct ShireModule : sc_core::sc_module {
  explicit ShireModule(const sc_core::sc_module_name& name) : sc_module(name) {}
  sc_core::sc_vector<MinionModule> minions{"minion", kMinionsPerShire};
};

const Config& validated(const Config& config) {
  validate(config);
  if (sc_core::sc_get_time_resolution() != sc_core::sc_time(1, sc_core::SC_PS)) {
    throw std::invalid_argument("the chip needs SystemC's default time resolution of 1 ps");
  }
  return config;
}

void check_launch(const Launch& launch, const Config& config, const AddressSpace& space) {
  if (launch.observer != nullptr && !launch.timed)
    throw std::invalid_argument("only a timed launch can be observed");
  if (launch.max_cycles > kLargestMaxCycles) {
    throw std::invalid_argument(fmt::format("a launch may run for at most {} cycles", kLargestMaxCycles));
  }
  if (launch.shire_mask == 0 || launch.minion_mask == 0)
    throw std::invalid_argument("a launch needs a minion");
  if (uint64_t{launch.shire_mask} >> config.chip.shires != 0) {
    throw std::invalid_argument(fmt::format("the shire mask {:#x} names more than the chip's {} shires",
                                            launch.shire_mask, config.chip.shires));
  }
  if (launch.code.begin % 2 != 0 || launch.entry % 2 != 0 || launch.code.end <= launch.code.begin ||
      !space.in_dram(launch.code.begin) || !space.in_dram(launch.code.end - 1)) {
    throw std::invalid_argument("the kernel's code is misaligned or not in DRAM");
  }
  if (launch.code.size() > isa::Program::kMaxBytes) {
    throw std::invalid_argument(fmt::format("the kernel has {} bytes of code; the limit is {} MiB",
                                            launch.code.size(), isa::Program::kMaxBytes >> 20));
  }
}

}  // namespace

struct Chip::Model : MemoryPort {
  Model(Chip& chip, const Config& config, unsigned threads)
      : chip(chip),
        config(validated(config)),
        space(uint64_t{config.l2.scratchpad_kib} << 10),
        workers(threads),
        machine(config, space, *this, workers) {
    payload.set_data_length(kLineBytes);
    payload.set_streaming_width(kLineBytes);
    payload.set_extension(row);
  }

  uint64_t transfer(uint64_t line, bool write, uint64_t arrival, Counters& counters) override {
    const uint64_t now = to_picoseconds(sc_core::sc_time_stamp()) - started_at;
    sc_core::sc_time delay = from_picoseconds(arrival - now);
    payload.set_command(write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
    payload.set_address(line);
    payload.set_data_ptr(reinterpret_cast<unsigned char*>(&space.line(line)));
    row->hit = false;
    chip.memory->b_transport(payload, delay);
    if (payload.is_response_error()) {
      throw std::runtime_error(
          fmt::format("the memory answered {} at {:#x}", payload.get_response_string(), line));
    }
    counters[Counter::dram_row_hits] += row->hit;
    return std::max(arrival, now + to_picoseconds(delay));
  }

  void attach_memory() {
    tlm::tlm_dmi dmi;
    payload.set_command(tlm::TLM_WRITE_COMMAND);
    payload.set_address(kUserDramBase);
    const bool granted = chip.memory->get_direct_mem_ptr(payload, dmi) && dmi.is_read_write_allowed();
    std::byte* bytes =
        reinterpret_cast<std::byte*>(dmi.get_dmi_ptr()) + (kUserDramBase - dmi.get_start_address());
    if (!granted || dmi.get_start_address() > kUserDramBase || dmi.get_end_address() < kStackTop ||
        reinterpret_cast<uintptr_t>(bytes) % kLineBytes != 0) {
      throw std::invalid_argument(fmt::format(
          "the chip's memory must grant aligned DMI from {:#x} to beyond {:#x}", kUserDramBase, kStackTop));
    }
    const uint64_t last = std::min<uint64_t>(dmi.get_end_address(), kDramBase + kDramBytes - 1);
    space.attach_dram(bytes, line_of(last + 1 - kUserDramBase));
  }

  // A token launches the same few kernels again and again.
  const isa::Program& decoded(const Launch& launch) {
    constexpr size_t kProgramsKept = 64;
    const std::span code(space.line(launch.code.begin).at(launch.code.begin), launch.code.size());
    const auto found = std::ranges::find_if(programs, [&](const isa::Program& program) {
      return program.is_of(launch.code.begin, code, launch.portable);
    });
    if (found != programs.end()) return *found;
    if (programs.size() == kProgramsKept) programs.pop_back();
    return programs.emplace_front(launch.code.begin, code, launch.portable);
  }

  Chip& chip;
  const Config config;
  AddressSpace space;
  WorkerPool workers;
  Machine machine;
  untimed::Engine untimed;
  sc_core::sc_vector<ShireModule> shires{"shire", config.chip.shires};
  tlm::tlm_generic_payload payload;
  RowHit* row = new RowHit;  // the payload owns it
  std::list<isa::Program> programs;
  uint64_t started_at = 0;
  bool running = false;
  LaunchResult result;
  std::exception_ptr failure;
};

Chip::Chip(const sc_core::sc_module_name& name, const Config& config, unsigned threads)
    : sc_module(name), model_(std::make_unique<Model>(*this, config, threads)) {
  host.register_b_transport(this, &Chip::transport);
  SC_METHOD(run_window);
  sensitive << next_window_;
  dont_initialize();
}

Chip::~Chip() = default;

void Chip::start(const Launch& launch) {
  Model& model = *model_;
  if (model.running) throw std::logic_error("the chip runs one launch at a time");
  model.attach_memory();
  check_launch(launch, model.config, model.space);
  const isa::Program& program = model.decoded(launch);
  write_environment(model.space, launch, model.config.clock.minion_mhz);
  model.failure = nullptr;
  model.started_at = to_picoseconds(sc_core::sc_time_stamp());
  const uint64_t cycles_before = model.started_at / 1000 * model.config.clock.minion_mhz / 1000;
  if (!launch.timed) {
    model.result = model.untimed.run(launch, program, model.config, model.space, cycles_before, model.machine,
                                     model.workers);
    return finished_.notify(sc_core::SC_ZERO_TIME);
  }
  model.machine.begin(launch, program, cycles_before);
  model.running = true;
  next_window_.notify(sc_core::SC_ZERO_TIME);
}

void Chip::run_window() {
  Model& model = *model_;
  const auto delay_to = [&](uint64_t cycle) {
    const uint64_t now = to_picoseconds(sc_core::sc_time_stamp()) - model.started_at;
    return from_picoseconds(std::max(now, picoseconds_of(cycle, model.config.clock.minion_mhz)) - now);
  };
  try {
    if (const Cycle next = model.machine.step(); next != kNever) return next_window_.notify(delay_to(next));
    model.result = model.machine.finish();
  } catch (...) {
    model.failure = std::current_exception();  // SystemC would turn it into a report and stop for good
  }
  model.running = false;
  finished_.notify(delay_to(model.failure ? 0 : model.result.cycles));
}

const LaunchResult& Chip::result() const {
  if (model_->failure) std::rethrow_exception(model_->failure);
  return model_->result;
}

// DMA goes through the L3, which keeps the end of a long copy.
void Chip::note_host_write(uint64_t address, uint64_t size) {
  const uint64_t kept = std::min(size, uint64_t{model_->config.l3.kib} * kShires << 10);
  for (uint64_t line = line_of(address + size - kept); line < address + size; line += kLineBytes) {
    model_->machine.home_of(line).note_use(line, false);
  }
}

void Chip::transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  Model& model = *model_;
  model.attach_memory();
  const uint64_t address = payload.get_address();
  const uint64_t size = payload.get_data_length();
  if (model.running) return payload.set_response_status(tlm::TLM_GENERIC_ERROR_RESPONSE);
  if (payload.get_byte_enable_ptr() != nullptr)
    return payload.set_response_status(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
  if (!model.space.in_dram(address) || !model.space.in_dram(address + size - 1)) {
    return payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  }
  std::byte* bytes = model.space.line(address).at(address);
  if (payload.is_write()) {
    std::memcpy(bytes, payload.get_data_ptr(), size);
    note_host_write(address, size);
  } else if (payload.is_read()) {
    std::memcpy(payload.get_data_ptr(), bytes, size);
  }
  const Config::Host& costs = model.config.host;
  const uint64_t rate = payload.is_write() ? costs.copy_in_mb_per_s : costs.copy_out_mb_per_s;
  delay += from_picoseconds(uint64_t{costs.copy_setup_ns} * 1000 + size * 1'000'000 / rate);
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
}

}  // namespace etsim::soc
