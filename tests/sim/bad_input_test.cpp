// Each kind of file with each kind of fault, given to the program under a cap on its memory.
#include <elf.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <boost/algorithm/string/replace.hpp>
#include <cstring>

#include "tests/sim/program.hpp"
#include "tests/support/gguf_writer.hpp"

namespace etsim::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Words = std::vector<std::string>;

constexpr uint64_t kGibibyte = uint64_t{1} << 30;

struct Fault {
  std::string contents;
  std::string message;  // the place and the cause
  uint64_t size = 0;    // if given, zeros follow up to it
};

std::string data_file(std::string_view name) { return source_path("tests/data") / name; }
std::string contents_of(const std::string& path) { return runtime::read_file(path, 1 << 20); }

std::string repeated(std::string_view text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

std::string replaced(const std::string& text, std::string_view from, std::string_view to) {
  EXPECT_THAT(text, HasSubstr(std::string(from)));
  return boost::replace_first_copy(text, from, to);
}

template <class Value>
std::string patched(std::string bytes, size_t offset, Value value) {
  std::memcpy(&bytes.at(offset), &value, sizeof value);
  return bytes;
}

std::string trace_with(std::string_view entries) {
  return fmt::format(R"({{"format": "etsim-trace", "version": 1, "name": "t", "graph": [
      {{"name": "x", "shape": [64, 2], "fill": {{"kind": "random", "deviation": 1}}}}, {}]}})",
                     entries);
}

std::string model_with(std::string_view dimensions) {
  return fmt::format(
      R"({{"format": "etsim-trace", "version": 1, "name": "m", "model": {{"architecture": "qwen3",
      "width": 5120, "heads": 40, "kv_heads": 8, "feed_forward": 17408, "vocabulary": 151936, {}}}}})",
      dimensions);
}

// `good` has a "version" on a line of its own.
std::vector<Fault> faults_of_json(const std::string& good) {
  return {{"", "the file is empty"},
          {"\xef\xbb\xbf\r\n", "the file is empty"},
          {good.substr(0, good.size() / 2), "incomplete JSON"},
          {good + good, "extra data"},
          {"{\"a\": \"\xe9\"}", ":1:8: not JSON in UTF-8"},
          {std::string("\xff\xfe{\0}\0", 6), ":1:1: not JSON in UTF-8"},
          {"\177ELF\2\1\1", "an ELF file"},
          {"GGUF\3", "a model"},
          {"[]", "expected an object"},
          {repeated("[", 1'000'000), ":1:33: not JSON in UTF-8: too deep"},
          {repeated("{\"a\":", 1'000'000), "too deep"},
          {replaced(good, "\"version\": 1", "\"version\": 2"), "version: version 2 needs a newer etsim"},
          {replaced(good, "\"version\": 1", "\"version\": -1"), "version: expected a whole number"},
          {replaced(good, "\"version\": 1", "\"version\": 1e999"), "version: expected a whole number"},
          {good, "larger than the limit", 5 * kGibibyte}};
}

class BadInput : public ProgramTest {
 protected:
  // The limit on CPU time turns a hang into a failure.
  static runtime::ProcessResult capped(char resource, uint64_t bytes, const Words& arguments) {
    Words command{"sh", "-c",
                  fmt::format("ulimit -{} {} && ulimit -t 30 && exec \"$@\"", resource, bytes >> 10), "sh",
                  ETSIM_PROGRAM};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return runtime::run_process(command);
  }

  // The file becomes the last argument.
  void expect_refusals(Words arguments, const std::vector<Fault>& faults) const {
    const std::string file = arguments.emplace_back(scratch("my fïle"));
    for (const Fault& fault : faults) {
      write_file(file, fault.contents);
      if (fault.size != 0) std::filesystem::resize_file(file, fault.size);
      for (const char resource : {'v', 'd'}) {
        const runtime::ProcessResult result = capped(resource, kGibibyte, arguments);
        EXPECT_EQ(result.status, 2) << fault.message;
        EXPECT_THAT(result.errors, AllOf(HasSubstr(file + ":"), HasSubstr(fault.message),
                                         testing::SizeIs(testing::Lt(2000))));
      }
    }
  }
};

TEST_F(BadInput, Traces) {
  const std::string long_word(4'000'000, 'a');
  const std::string zeros = repeated("0, ", 99'999) + "0";
  expect_refusals({"run"}, faults_of_json(contents_of(data_file("tiny-llama.json"))));
  expect_refusals(
      {"run"},
      {{contents_of(data_file("version-1/result.json")), "format: expected \"etsim-trace\""},
       {trace_with(R"({"name": "y", "shape": [-1]})"), "graph[1].shape[0]: expected a whole number"},
       {trace_with(R"({"name": "y", "shape": [18446744073709551616]})"),
        "graph[1].shape[0]: expected a whole"},
       {trace_with(R"({"name": "y", "shape": [65536, 65536, 65536, 65536]})"), "graph[1]: the shape"},
       {trace_with(R"({"name": "y", "view_of": "x", "strides": [4, -256]})"),
        "graph[1].strides[1]: expected"},
       {trace_with(R"({"name": "y", "view_of": "x", "offset": 4})"),
        "tensor 'y': it ends at byte 516 of 'x'"},
       {trace_with(R"({"name": "y", "view_of": "y"})"), "graph[1].view_of: no earlier entry"},
       {trace_with(
            R"({"name": "a", "op": "CONT", "sources": ["b"]}, {"name": "b", "op": "CONT", "sources": ["a"]})"),
        "graph[1].sources[0]: no earlier entry is named \"b\""},
       {trace_with(R"({"name": "i", "type": "I32", "shape": [3], "fill": {"kind": "sequence"}},
                      {"name": "y", "op": "GET_ROWS", "sources": ["x", "i"], "shape": [64, 3]})"),
        "node 'y' (GET_ROWS): 'i' lists row 2, but 'x' has 2 rows"},
       {trace_with(
            R"({"name": "i", "type": "I64", "shape": [2], "fill": {"kind": "values", "values": [0, -1]}},
                      {"name": "t", "shape": [64, 9], "fill": {"kind": "scratch"}},
                      {"name": "y", "op": "SET_ROWS", "sources": ["x", "i", "t"]})"),
        "'i' lists row -1"},
       {model_with(R"("layers": 1000000)"), "model.layers: expected a whole number from 1 to 100000"},
       {model_with(R"("layers": 100000)"), "the graph grows past the limit"},
       {model_with(R"("layers": 1, "context": 4294967297)"), "model.context: expected a whole number"},
       // A repeat must not multiply what is long in the file.
       {trace_with(
            R"({"repeat": 90000, "graph": [{"name": "v", "shape": [100000], "fill": {"kind": "values", "values": [)" +
            zeros + "]}}]}"),
        "no node computes anything"},
       {trace_with(R"({"repeat": 90000, "graph": [{"name": "y", "sources": ["x"], "op": ")" + long_word +
                   "\"}]}"),
        "graph[1].graph[0].op: a name has 1 to 200 bytes"},
       {trace_with(R"({"repeat": 90000, "graph": [{"only": "last", ")" + long_word + "\": 0}]}"),
        "unknown key"},
       {trace_with(R"({"name": "y", "shape": [1], "type": ")" + long_word + "\"}"),
        "graph[1].type: unknown type"}});
}

TEST_F(BadInput, OperationLists) {
  const std::string good = "25 0 64 3 1 1 1 925353388 1 0 64 3 1 1 4 256 768 768 norm\n";
  expect_refusals({"run"},
                  {{good + good.substr(0, 30), ":2: the line ends before"},
                   {"1,2,3\n", ":1: expected an operation's number"},
                   {replaced(good, "25", "9999"), ":1: ggml has no operation 9999"},
                   {replaced(good, "64", "-64"), ":1: expected an extent"},
                   {replaced(good, "64 3 1", "65536 65536 65536"), ":1: a tensor has more than"},
                   {replaced(good, "256", "99999999999999999999"), ":1: expected a stride"},
                   {replaced(good, "1 925353388", "2000000000"), ":1: expected the count of parameters"},
                   {replaced(good, "64", "65"), "(line 1)' has the shape"}});
}

TEST_F(BadInput, Configurations) {
  expect_refusals({"config", "--config"},
                  faults_of_json(contents_of(data_file("version-1/configuration.json"))));
  std::string members;
  for (int i = 0; i < 100'000; ++i) members += fmt::format("\"{}\": {{}},", i);
  expect_refusals(
      {"run", "--config"},
      {{contents_of(data_file("tiny-llama.json")), "format: expected \"etsim-config\""},
       {R"({"chip": {"shires": -1}})", "chip.shires: expected a whole number"},
       {R"({"chip.shires": 4294967297})", "chip.shires: expected a whole number"},
       {R"({"chip.shires": [1]})", "chip.shires: expected a whole number"},
       {R"({"clock.minion_mhz": 0})", "clock.minion_mhz takes 100 to 2000"},
       {R"({"l2.kib": 100})", "l2.kib must be a power of two"},
       {"{\"" + std::string(4'000'000, 'a') + "\": {" + members + "}}", "unknown configuration key"}});
}

TEST_F(BadInput, Results) {
  const std::string file = data_file("version-1/result.json");
  const std::string good = contents_of(file);
  for (const Words& command : {Words{"report", "-o", scratch("page.html")}, Words{"compare", file}}) {
    expect_refusals(command, faults_of_json(good));
    expect_refusals(
        command,
        {{contents_of(data_file("tiny-llama.json")), "its format is \"etsim-trace\""},
         {replaced(good, "\"instructions\": ", "\"instructions\": -"), "instructions: expected a whole"},
         {replaced(good, "\"instructions\": ", "\"instructions\": 99999999999999999999"),
          "instructions: expected"},
         {replaced(good, "\"launches\": [", "\"launches\": [null, "), "launches[0]: expected an object"}});
  }
  EXPECT_FALSE(std::filesystem::exists(scratch("page.html")));
}

TEST_F(BadInput, Models) {
  const std::string good = contents_of(seeded_model({}).write(scratch("good.gguf")));
  const std::vector<Fault> faults{{"", "the file is empty"},
                                  {good.substr(0, 100), "the file is cut short"},
                                  {"{}", "byte 0: not a GGUF file"},
                                  {patched(good, 4, uint32_t{4}), "byte 8: GGUF version 4"},
                                  {patched(good, 8, int64_t{-1}), "byte 16: 18446744073709551615 tensors"},
                                  {patched(good, 16, uint64_t{1} << 40), "keys; the limit is"},
                                  {patched(good, 24, int64_t{-8}), "byte 32: the file is cut short"}};
  expect_refusals({"capture", "-o", scratch("trace.json")}, faults);
  expect_refusals({"run", data_file("version-1/trace.json"), "--reference", "simd", "--weights"}, faults);
}

TEST_F(BadInput, Kernels) {
  const std::string good = contents_of(saved(assemble_text("nop")));
  Elf64_Ehdr header;
  std::memcpy(&header, good.data(), sizeof header);
  const size_t code = header.e_phoff + sizeof(Elf64_Phdr);  // the first holds RISC-V's attributes
  const auto with_segment = [&](size_t field, uint64_t value) { return patched(good, code + field, value); };

  const std::string large = with_segment(offsetof(Elf64_Phdr, p_memsz), 20 * kGibibyte);
  const std::string overlapping =
      std::string(large).replace(header.e_phoff, sizeof(Elf64_Phdr), large, code, sizeof(Elf64_Phdr));
  const std::string long_code = patched(large, code + offsetof(Elf64_Phdr, p_filesz), uint64_t{9} << 20);
  expect_refusals(
      {"exec"},
      {{"", "the file is empty"},
       {good.substr(0, 40), "cut short"},
       {good.substr(0, good.size() - 1), "cut short"},
       {"#!/bin/sh\n" + good, "not an ELF file"},
       {patched(good, offsetof(Elf64_Ehdr, e_machine), uint16_t{EM_X86_64}), "another processor"},
       {patched(good, offsetof(Elf64_Ehdr, e_type), uint16_t{ET_REL}), "not a linked executable"},
       {patched(good, EI_VERSION, uint8_t{2}), "byte 6: ELF version 2"},
       {patched(good, offsetof(Elf64_Ehdr, e_entry), uint64_t{0}), "the entry point 0x0"},
       {patched(good, offsetof(Elf64_Ehdr, e_phoff), int64_t{-8}), "header tables lie past its end"},
       {with_segment(offsetof(Elf64_Phdr, p_offset), -1), "segment 1 lies past its end"},
       {with_segment(offsetof(Elf64_Phdr, p_memsz), -1), "does not fit the card's memory"},
       {with_segment(offsetof(Elf64_Phdr, p_paddr), -4096), "does not fit the card's memory"},
       {with_segment(offsetof(Elf64_Phdr, p_memsz), 32 * kGibibyte), "outside the DRAM that kernels may use"},
       {overlapping, "segment 1 overlaps earlier ones"},
       {long_code, "the limit is 8 MiB", 10 << 20},
       {good, "larger than the limit of 256 MiB", 5 * kGibibyte}});
}

TEST_F(BadInput, WorkThatDoesNotFitIsRefusedWithTheEstimateAndTheWayOut) {
  const std::string model = write_file(scratch("14b.json"), model_with(R"("layers": 40)"));
  const std::string kernel = saved(assemble_text("nop"));
  for (const char resource : {'v', 'd'}) {
    const runtime::ProcessResult run = capped(resource, 8 * kGibibyte, {"run", model, "--reference", "simd"});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.errors, AllOf(HasSubstr("about 16."), HasSubstr(fmt::format("ulimit -{}", resource)),
                                  HasSubstr("--layers")));

    const runtime::ProcessResult exec = capped(resource, kGibibyte, {"exec", kernel});
    EXPECT_EQ(exec.status, 2);
    EXPECT_THAT(exec.errors, AllOf(HasSubstr("about 1."), HasSubstr("allows 1.07 GB")));
  }
}

TEST_F(BadInput, WorkThatFitsRunsUnderEitherCapWithTheSameCycles) {
  const Words run{"run", "rms-norm-2048", "--reference", "simd", "--threads", "2"};
  const uint64_t cycles = etsim(run).at("/cycles");
  for (const char resource : {'v', 'd'}) {
    Words command = run;
    command.insert(command.end(), {"--json", scratch("capped.json")});
    const runtime::ProcessResult result = capped(resource, 2 * kGibibyte, command);
    ASSERT_EQ(result.status, 0) << result.errors;
    EXPECT_EQ(boost::json::parse(contents_of(scratch("capped.json"))).at("cycles").as_int64(), cycles);
  }
}

class SavedFiles : public ProgramTest {
 protected:
  static Words ways_to_save(const std::string& text) {
    return {text, "\xef\xbb\xbf" + boost::replace_all_copy("\n" + text + "\n", "\n", " \r\n")};
  }

  // The file becomes the last argument.
  void expect_same(Words arguments, const Words& files, std::string_view pointer) const {
    std::filesystem::create_directory(scratch("mes modèles"));
    const std::string file = arguments.emplace_back(scratch("mes modèles/été 1.txt"));
    boost::json::value first;
    for (const std::string& contents : files) {
      write_file(file, contents);
      const Outcome outcome = etsim(arguments);
      ASSERT_EQ(outcome.status, 0) << outcome.errors;
      if (first.is_null()) first = outcome.json.at_pointer(pointer);
      EXPECT_EQ(outcome.json.at_pointer(pointer), first);
    }
  }
};

TEST_F(SavedFiles, GiveTheSameResult) {
  const Words run{"run", "--reference", "none", "--set", "chip.shires=1"};
  const std::string trace = trace_with(R"(
      {"name": "w", "type": "Q8_0", "shape": [64, 8], "fill": {"kind": "random", "deviation": 1}},
      {"name": "y", "op": "MUL_MAT", "sources": ["w", "x"]})");
  Words traces = ways_to_save(trace);
  traces.push_back(
      replaced(replaced(trace, R"("name": "w", "type": "Q8_0")", R"("Type": "q8_0", "name": "w")"), "MUL_MAT",
               "mul_mat"));
  expect_same(run, traces, "/counters");
  expect_same(run, ways_to_save(contents_of(data_file("operations.txt"))), "/counters");
  expect_same({"config", "--config"}, ways_to_save(contents_of(data_file("version-1/configuration.json"))),
              "/config");
  const std::string result = data_file("version-1/result.json");
  expect_same({"compare", result}, ways_to_save(contents_of(result)), "/traces/0/cycles");
}

}  // namespace
}  // namespace etsim::test
