#include "soc/chip.hpp"

#include <fmt/format.h>

#include <deque>
#include <list>
#include <stdexcept>

#include "soc/fabric/dram.hpp"
#include "soc/fabric/payload.hpp"
#include "soc/machine.hpp"
#include "soc/support/picoseconds.hpp"
#include "soc/untimed/run.hpp"

namespace etsim::soc {
namespace {

// The others are added up only as a launch ends, or belong to the mesh.
UnitModule::Values running_counters(const Counters& counters) {
  using enum Counter;
  UnitModule::Values values;
  for (size_t i = 0; i < kCounterNames.size(); ++i) {
    const auto counter = static_cast<Counter>(i);
    const bool runs =
        counter >= tensor_fp32_macs && counter <= l3_writes && counter != l1_misses && counter != l0_fetches;
    if (runs || counter == taken_branches) values.emplace_back(kCounterNames[i].name, &counters.values[i]);
  }
  return values;
}

struct ShireModule : UnitModule {
  ShireModule(const sc_core::sc_module_name& name, Shire& shire)
      : UnitModule(name, running_counters(shire.context().log.counters)) {
    for (unsigned number = 0; number < kMinionsPerShire; ++number) {
      const std::span<Hart> harts = shire.minion(number).harts();
      minions.emplace_back(fmt::format("minion_{}", number).c_str(),
                           Values{{"pc_0", &harts[0].state.pc},
                                  {"pc_1", &harts[1].state.pc},
                                  {"instructions_0", &harts[0].retired},
                                  {"instructions_1", &harts[1].retired},
                                  {"l1_misses", &shire.minion(number).l1_misses()}});
    }
  }

  std::deque<UnitModule> minions;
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
  if (launched_minions(launch.shire_mask, launch.minion_mask, std::countr_zero(launch.shire_mask) % 64) == 0)
    throw std::invalid_argument("a launch needs a minion");
  const Stacks& stacks = launch.firmware.stacks;
  if ((stacks.top | stacks.bytes) % kLineBytes != 0 || stacks.bytes == 0 || stacks.bytes > kDramBytes ||
      !space.in_dram(stacks.top - 1) ||
      !space.in_dram(stacks.top_of(std::bit_width(launch.shire_mask) * kHartsPerShire - 1) - stacks.bytes))
    throw std::invalid_argument("the stacks are misaligned or not in DRAM");
  if ((launch.shire_mask & ~(uint64_t{1} << kMasterShire)) >> config.chip.shires != 0) {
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
  struct Code {
    isa::Program program;
    std::unique_ptr<untimed::Translator> translator = {};
  };

  Model(Chip& chip, const Config& config, unsigned threads)
      : chip(chip),
        config(validated(config)),
        space(uint64_t{config.l2.scratchpad_kib} << 10),
        workers(threads),
        machine(config, space, *this, workers) {
    payload.set_data_length(kLineBytes);
    payload.set_streaming_width(kLineBytes);
    payload.set_extension(row);
    payload.set_extension(start);
    for (unsigned id = 0; id < config.chip.shires; ++id)
      shires.emplace_back(fmt::format("shire_{}", id).c_str(), machine.shire(id));
  }

  uint64_t now() const { return to_picoseconds(sc_core::sc_time_stamp()) - start->picoseconds; }
  sc_core::sc_time delay_to(uint64_t picoseconds) const {
    return from_picoseconds(std::max(now(), picoseconds) - now());
  }

  uint64_t transfer(uint64_t line, bool write, uint64_t arrival, Counters& counters) override {
    // The memory has no bytes for the firmware. This address has the same channel and bank, and keeps its
    // own.
    if (line < kUserDramBase) line = kUserDramBase + line % (uint64_t{16} << 20);
    // A memory that waits takes SystemC's time ahead of the chip's, so only the latency counts.
    const uint64_t sent = std::max(now(), arrival);
    sc_core::sc_time delay = delay_to(sent);
    payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
    payload.set_dmi_allowed(false);
    payload.set_command(write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
    payload.set_address(line);
    payload.set_data_ptr(reinterpret_cast<unsigned char*>(&space.line_unnoted(line)));
    row->hit = false;
    chip.memory->b_transport(payload, delay);
    if (payload.is_response_error()) {
      throw std::runtime_error(
          fmt::format("the memory answered {} at {:#x}", payload.get_response_string(), line));
    }
    counters[Counter::dram_row_hits] += row->hit;
    return arrival + std::max(sent, now() + to_picoseconds(delay)) - sent;
  }

  std::span<std::byte> attach_memory() {
    tlm::tlm_dmi dmi;
    tlm::tlm_generic_payload request;
    request.set_write();
    request.set_address(kUserDramBase);
    const bool granted = chip.memory->get_direct_mem_ptr(request, dmi) && dmi.is_read_write_allowed();
    std::byte* bytes =
        reinterpret_cast<std::byte*>(dmi.get_dmi_ptr()) + (kUserDramBase - dmi.get_start_address());
    if (!granted || dmi.get_start_address() > kUserDramBase || dmi.get_end_address() < kStackTop ||
        reinterpret_cast<uintptr_t>(bytes) % kLineBytes != 0) {
      throw std::invalid_argument(fmt::format(
          "the chip's memory must grant aligned DMI from {:#x} to beyond {:#x}", kUserDramBase, kStackTop));
    }
    const uint64_t last = std::min<uint64_t>(dmi.get_end_address(), kDramBase + kDramBytes - 1);
    space.attach_dram(bytes, line_of(last + 1 - kUserDramBase), near_bytes);
    return {bytes, line_of(last + 1 - kUserDramBase)};
  }

  void end_launch() {
    result.traces = collect_traces(space, launch);
    result.strayed = space.strayed();
    space.end_launch();
  }

  // A token launches the same few kernels again and again.
  Code& decoded(const Launch& launch) {
    constexpr size_t kProgramsKept = 64;
    const std::span code(space.line_unnoted(launch.code.begin).at(launch.code.begin), launch.code.size());
    const auto found = std::ranges::find_if(programs, [&](const Code& known) {
      return known.program.is_of(launch.code.begin, code, launch.portable);
    });
    if (found != programs.end()) return *found;
    if (programs.size() == kProgramsKept) programs.pop_back();
    return programs.emplace_front(Code{{launch.code.begin, code, launch.portable}});
  }

  Chip& chip;
  const Config config;
  AddressSpace space;
  WorkerPool workers;
  Machine machine;
  untimed::Engine untimed;
  std::deque<ShireModule> shires;
  tlm::tlm_generic_payload payload;
  RowHit* row = new RowHit;  // the payload owns both
  LaunchStart* start = new LaunchStart;
  std::list<Code> programs;
  uint64_t near_bytes = kDramBytes;
  Launch launch;
  bool running = false;
  LaunchResult result;
  std::exception_ptr failure;
};

Chip::Chip(const sc_core::sc_module_name& name, const Config& config, unsigned threads)
    : sc_module(name), model_(std::make_unique<Model>(*this, config, threads)) {
  host.register_b_transport(this, &Chip::transport);
  host.register_transport_dbg(this, &Chip::debug_transport);
}

Chip::~Chip() = default;

const UnitModule& Chip::shire(unsigned id) const { return model_->shires.at(id); }

const UnitModule& Chip::minion(unsigned shire, unsigned number) const {
  return model_->shires.at(shire).minions.at(number);
}

void Chip::start(const Launch& launch) {
  Model& model = *model_;
  if (model.running) throw std::logic_error("the chip runs one launch at a time");
  model.attach_memory();
  check_launch(launch, model.config, model.space);
  auto& [program, translator] = model.decoded(launch);
  write_environment(model.space, launch, model.config.clock.minion_mhz);
  model.failure = nullptr;
  model.launch = launch;
  model.space.begin_launch(launch);
  ++model.start->number;
  model.start->picoseconds = to_picoseconds(sc_core::sc_time_stamp());
  const uint64_t cycles_before = cycles_of(model.start->picoseconds, model.config.clock.minion_mhz);
  if (!launch.repeats_with && (launch.timed || launch.warms_l3)) model.machine.note_firmware(launch);
  if (!launch.timed) {
    if (!translator && !launch.portable) translator = untimed::make_translator(program);
    model.result =
        model.untimed.run(launch, program, translator.get(), model.config, model.space, cycles_before,
                          std::bind_front(&Machine::warm_l3, &model.machine), model.workers);
    model.end_launch();
    return finished_.notify(sc_core::SC_ZERO_TIME);
  }
  model.machine.begin(launch, program, cycles_before);
  model.running = true;
  // Only a thread may call `b_transport`. Observers and polls run on its stack too.
  sc_core::sc_spawn_options options;
  options.set_stack_size(8 << 20);
  sc_core::sc_spawn([this] { run_windows(); }, nullptr, &options);
}

void Chip::run_windows() {
  Model& model = *model_;
  const auto delay_to = [&](uint64_t cycle) {
    return model.delay_to(picoseconds_of(cycle, model.config.clock.minion_mhz));
  };
  try {
    for (Cycle next = model.machine.step(); next != kNever; next = model.machine.step()) wait(delay_to(next));
    model.result = model.machine.finish();
    model.end_launch();
  } catch (const sc_core::sc_unwind_exception&) {
    throw;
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

void Chip::limit_use_beyond(uint64_t address) {
  model_->near_bytes = (address - kUserDramBase + kPageBytes - 1) / kPageBytes * kPageBytes;
}

// DMA goes through the L3, which keeps the end of a long copy.
void Chip::note_host_write(uint64_t address, uint64_t size) {
  const uint64_t kept = std::min(size, uint64_t{model_->config.l3.kib} * kShires << 10);
  for (uint64_t line = line_of(address + size - kept); line < address + size; line += kLineBytes) {
    model_->machine.home_of(line).note_use(line, false);
  }
}

void Chip::set_l3(std::span<const uint64_t> traffic) {
  for (unsigned home = 0; home < kShires; ++home) model_->machine.shire(home).home().forget_lines();
  model_->machine.warm_l3(traffic);
}

std::span<std::byte> Chip::scratchpad_pages(AddressRange pages) {
  const AddressSpace& space = model_->space;
  if (!in_scratchpad(pages.begin) || canonical(pages.begin, 0) != pages.begin || pages.size() == 0 ||
      (pages.begin | pages.end) % kPageBytes != 0 || !space.is_memory(pages.end - kPageBytes, 0) ||
      scratchpad_shire(pages.begin) != scratchpad_shire(pages.end - 1))
    throw std::out_of_range(fmt::format("{:#x} starts no pages of a scratchpad", pages.begin));
  return {space.line_unnoted(pages.begin).at(0), pages.size()};
}

void Chip::transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  if (model_->running) return payload.set_response_status(tlm::TLM_GENERIC_ERROR_RESPONSE);
  if (!serve_payload(payload, model_->attach_memory())) return;
  if (payload.is_write()) note_host_write(payload.get_address(), width_of(payload));
  delay +=
      from_picoseconds(model_->config.host.copy_picoseconds(payload.get_data_length(), payload.is_write()));
}

unsigned Chip::debug_transport(tlm::tlm_generic_payload& payload) {
  return serve_debug_payload(payload, model_->attach_memory());
}

}  // namespace etsim::soc
