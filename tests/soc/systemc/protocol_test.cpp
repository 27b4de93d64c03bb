// TLM-2.0's base protocol at both targets and at the initiator, and the modules' traces. SystemC elaborates
// once, so the tests run in one thread of one model.
#include <gmock/gmock.h>

#include "runtime/os/files.hpp"
#include "runtime/os/process.hpp"
#include "soc/chip.hpp"
#include "soc/fabric/dram.hpp"

namespace {

namespace soc = etsim::soc;
using sc_core::sc_time;
using Bytes = std::vector<unsigned char>;

// Stands between the chip and the DRAM.
struct Board : sc_core::sc_module {
  SC_HAS_PROCESS(Board);
  explicit Board(const sc_core::sc_module_name& name) : sc_module(name) {
    dram.map(soc::kHeapBase + (1 << 20));
    chip.memory.bind(from_chip);
    to_dram.bind(dram.socket);
    to_host.bind(chip.host);
    from_chip.register_b_transport(this, &Board::pass_on);
    from_chip.register_get_direct_mem_ptr(this, &Board::grant);
    SC_THREAD(run);
    set_stack_size(1 << 20);
  }

  void run() { status = RUN_ALL_TESTS(); }
  bool grant(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi) {
    return to_dram->get_direct_mem_ptr(payload, dmi);
  }
  void pass_on(tlm::tlm_generic_payload& payload, sc_time& delay) {
    if (answers_left-- <= 0) return;
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
    delay += sc_time(100, sc_core::SC_NS);
    if (waits) wait(std::exchange(delay, sc_core::SC_ZERO_TIME));
  }

  soc::Chip chip{"chip", {}};
  soc::Dram dram{"dram", {}};
  tlm_utils::simple_target_socket<Board> from_chip{"from_chip"};
  tlm_utils::simple_initiator_socket<Board> to_dram{"to_dram"};
  tlm_utils::simple_initiator_socket<Board> to_host{"to_host"};
  int answers_left = 0;
  bool waits = false;
  int status = 1;
};

Board* board = nullptr;

struct Payload : tlm::tlm_generic_payload {
  Payload(tlm::tlm_command command, Bytes bytes, uint64_t address = soc::kHeapBase) : data(std::move(bytes)) {
    set_command(command);
    set_address(address);
    set_data_ptr(data.data());
    set_data_length(data.size());
    set_streaming_width(data.size());
  }

  Bytes data;
};

// The parameter chooses the DRAM's socket, or the chip's for the host.
class Target : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override { std::ranges::copy(Bytes{1, 2, 3, 4}, first()); }

  static unsigned char* first() {
    return reinterpret_cast<unsigned char*>(&board->dram.bytes()[soc::kHeapBase - soc::kUserDramBase]);
  }
  static Bytes stored() { return {first(), first() + 4}; }
  static auto& socket() { return GetParam() ? board->to_dram : board->to_host; }
  static tlm::tlm_response_status send(Payload& payload) {
    sc_time delay;
    socket()->b_transport(payload, delay);
    return payload.get_response_status();
  }
};

TEST_P(Target, ObeysByteEnablesAndRepeatsThem) {
  Bytes enables{TLM_BYTE_DISABLED, TLM_BYTE_ENABLED};
  Payload write(tlm::TLM_WRITE_COMMAND, {9, 9, 9, 9});
  Payload read(tlm::TLM_READ_COMMAND, {0, 0, 0, 0});
  for (Payload* payload : {&write, &read}) {
    payload->set_byte_enable_ptr(enables.data());
    payload->set_byte_enable_length(2);
    EXPECT_EQ(send(*payload), tlm::TLM_OK_RESPONSE);
  }
  EXPECT_EQ(stored(), (Bytes{1, 9, 3, 9}));
  EXPECT_EQ(read.data, (Bytes{0, 9, 0, 9}));
}

TEST_P(Target, StreamsWithinTheWidth) {
  Payload write(tlm::TLM_WRITE_COMMAND, {5, 6, 7, 8, 9});
  Payload read(tlm::TLM_READ_COMMAND, Bytes(4));
  for (Payload* payload : {&write, &read}) {
    payload->set_streaming_width(2);
    EXPECT_EQ(send(*payload), tlm::TLM_OK_RESPONSE);
  }
  EXPECT_EQ(stored(), (Bytes{9, 8, 3, 4}));
  EXPECT_EQ(read.data, (Bytes{9, 8, 9, 8}));
}

TEST_P(Target, MovesNothingForTheIgnoreCommand) {
  Payload ignored(tlm::TLM_IGNORE_COMMAND, {7, 7});
  EXPECT_EQ(send(ignored), tlm::TLM_OK_RESPONSE);
  EXPECT_EQ(ignored.data, (Bytes{7, 7}));
  EXPECT_EQ(stored(), (Bytes{1, 2, 3, 4}));
}

TEST_P(Target, RefusesWhatLiesOutsideAndDebugsWhatLiesInside) {
  const uint64_t end = soc::kUserDramBase + board->dram.bytes().size();
  for (const auto& [address, inside] : {std::pair{end - 3, 3}, {end, 0}, {soc::kUserDramBase - 1, 0}}) {
    Payload read(tlm::TLM_READ_COMMAND, Bytes(4), address);
    EXPECT_EQ(send(read), tlm::TLM_ADDRESS_ERROR_RESPONSE);
    EXPECT_EQ(socket()->transport_dbg(read), inside);
  }
  Payload write(tlm::TLM_WRITE_COMMAND, {8, 8}, soc::kHeapBase + 1);
  Payload read(tlm::TLM_READ_COMMAND, Bytes(4));
  EXPECT_EQ(socket()->transport_dbg(write), 2);
  EXPECT_EQ(socket()->transport_dbg(read), 4);
  EXPECT_EQ(read.data, (Bytes{1, 8, 8, 4}));
}

INSTANTIATE_TEST_SUITE_P(DramAndHost, Target, testing::Bool());

// Each hart loads two lines that no cache has seen, one after the other.
uint64_t cycles_of_two_misses(int answers, bool waits) {
  // ld t1, 0(a0); add a0, a0, t1; ld t1, 64(a0); mv a1, t1; li a0, 8; ecall
  const std::array<uint32_t, 6> code{0x00053303, 0x00650533, 0x04053303, 0x00030593, 0x00800513, 0x00000073};
  static uint64_t data = soc::kHeapBase;
  std::memcpy(&board->dram.bytes()[soc::kHeapBase - soc::kUserDramBase], code.data(), sizeof code);
  board->chip.note_host_write(soc::kHeapBase, sizeof code);
  board->answers_left = answers;
  board->waits = waits;
  board->chip.start({.code = {soc::kHeapBase, soc::kHeapBase + sizeof code},
                     .entry = soc::kHeapBase,
                     .arguments = data += 0x10000,
                     .minion_mask = 1});
  sc_core::wait(board->chip.finished());
  return board->chip.result().cycles;
}

TEST(Initiator, AMemoryMayWaitInsteadOfAnnotating) {
  const uint64_t annotated = cycles_of_two_misses(100, false);
  EXPECT_GT(annotated, 2 * 60);
  EXPECT_EQ(cycles_of_two_misses(100, true), annotated);
}

TEST(Initiator, AMissingAnswerDoesNotPassForTheLastOne) {
  EXPECT_THAT([] { cycles_of_two_misses(1, false); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("TLM_INCOMPLETE_RESPONSE")));
}

TEST(Modules, TheirCountersAndPcsReachAWaveform) {
  const etsim::runtime::TemporaryFolder folder;
  sc_core::sc_trace_file* const file = sc_core::sc_create_vcd_trace_file((folder.path() / "wave").c_str());
  sc_trace(file, board->chip.shire(0), "shire");
  sc_core::sc_find_object("board.chip.shire_0.minion_0")->trace(file);
  cycles_of_two_misses(100, false);
  sc_core::wait(1, sc_core::SC_NS);
  sc_core::sc_close_vcd_trace_file(file);

  const std::string wave = etsim::runtime::read_file(folder.path() / "wave.vcd", 1 << 20);
  for (const char* part : {"l2_misses", "pc_1", "b1000000000000101100000000001000000000100 "})
    EXPECT_THAT(wave, testing::HasSubstr(part));
  std::map<std::string_view, uint64_t> values;
  for (const soc::UnitModule* unit : {&board->chip.shire(0), &board->chip.minion(0, 0)}) {
    for (const auto& [name, value] : unit->values()) values[name] = *value;
  }
  EXPECT_EQ(values.at("instructions_0") + values.at("instructions_1"), board->chip.result().instructions);
  EXPECT_EQ(values.at("l2_misses"), board->chip.result().counters[soc::Counter::l2_misses]);
  EXPECT_THROW(board->chip.minion(0, 32), std::out_of_range);
}

}  // namespace

int sc_main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  Board whole("board");
  board = &whole;
  sc_core::sc_start();
  return whole.status;
}
